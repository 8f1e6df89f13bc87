import os
import subprocess
import threading
import time

start = time.time()
timers = [threading.Timer(3600 * hours, print, [hours]) for hours in (3, 1, 4, 2)]
for timer in timers:
    timer.start()
for timer in timers:
    timer.join()
print(subprocess.check_output("sleep 3600; echo child", shell=True, text=True), end="")
print(round((time.time() - start) / 3600), os.cpu_count())
