// Loops for loop_test.cpp, which only emulates them. rbx points to words of memory: a flag, a counter, and then
// room for times.
#include <sys/syscall.h>

#define FLAG 0(%rbx)
#define COUNT 8(%rbx)
#define SECONDS 16(%rbx)
#define NANOSECONDS 24(%rbx)
#define STORED 32(%rbx)

.macro loop name
.global \name
\name:
.endm

// Leaves nanoseconds in rax.
.macro read_clock
  mov $SYS_clock_gettime, %eax
  mov $1, %edi
  lea SECONDS, %rsi
  syscall
  imul $1000000000, SECONDS, %rax
  add NANOSECONDS, %rax
.endm

.macro until_flag start
  cmpq $0, FLAG
  je \start
  ud2
.endm

.text
loop bounded_spin
  pause
  add $1, %r12
  cmp $300000, %r12
  je 1f
  until_flag bounded_spin
1:ud2

loop nested_spin
  mov $30, %ecx
loop inner_delay
  pause
  dec %ecx
  jnz inner_delay
  incl COUNT
  until_flag nested_spin

loop multiplying
  imul $3, %r12, %r12
  add $1, %r12
  until_flag multiplying

loop polling_in_every_eighth
  incl COUNT
  testb $7, COUNT
  jnz 1f
  mov $SYS_epoll_wait, %eax
  mov $5, %edi
  mov $1, %edx
  xor %r10d, %r10d
  syscall
1:until_flag polling_in_every_eighth

loop awaiting_fourth_second
  read_clock
  mov SECONDS, %rax
  and $3, %eax
  cmp $3, %eax
  jne awaiting_fourth_second
  ud2

// r12 is added to the counter whenever a millisecond has passed.
loop ticking
  read_clock
  mov %rax, %rdx
  sub STORED, %rdx
  cmp $1000000, %rdx
  jb 1f
  mov %rax, STORED
  add %r12, COUNT
1:until_flag ticking

.section .note.GNU-stack, "", @progbits
