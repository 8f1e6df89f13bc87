// The start of the system-call page. layout.h has the addresses.
.section .entry, "ax"
  syscall
  ret

// bool try_copy(void* to, const void* from, size_t size). If the copy faults, the worker moves the thread on to
// the failure, as the kernel does with its own copies.
.org 0x10
.global try_copy
.hidden try_copy
try_copy:
  mov %rdx, %rcx
  rep movsb
  mov $1, %eax
  ret
.org 0x20
  xor %eax, %eax
  ret

// What a patched call's trampoline calls, with the registers set for the system call. The zero flag comes
// back set if the call must still be made. Otherwise rax has its result. As with the call itself, only rcx
// and r11 are lost.
.org 0x30
  push %rax
  push %r9
  push %r8
  push %r10
  push %rdx
  push %rsi
  push %rdi
  mov %rsp, %rdi
  call try_transfer
  pop %rdi
  pop %rsi
  pop %rdx
  pop %r10
  pop %r8
  pop %r9
  pop %rcx
  cmp $-11, %rax  // EAGAIN
  cmove %rcx, %rax
  ret

.section .note.GNU-stack, "", @progbits
