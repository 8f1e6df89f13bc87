const { execSync } = require("node:child_process");
const os = require("node:os");
const { Worker, isMainThread, parentPort, workerData } = require("node:worker_threads");

const HOUR = 3600e3;

if (isMainThread) {
  const start = Date.now();
  const waits = [3, 1, 4, 2].map(
    (hours) => new Promise((done) => new Worker(__filename, { workerData: hours }).on("message", console.log).on("exit", done)),
  );
  Promise.all(waits).then(() => {
    process.stdout.write(execSync("sleep 3600; echo child"));
    console.log(Math.round((Date.now() - start) / HOUR), os.cpus().length);
  });
} else {
  setTimeout(() => parentPort.postMessage(workerData), workerData * HOUR);
}
