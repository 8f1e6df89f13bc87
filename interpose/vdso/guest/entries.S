// What a patched call's trampoline calls, with the registers set for the system call. The zero flag comes
// back set if the call must still be made. Otherwise rax has its result. As with the call itself, only rcx
// and r11 are lost.
.section .entry, "ax"
  push %rax
  push %rdi
  push %rsi
  push %rdx
  push %r8
  push %r9
  push %r10
  mov %r10, %rcx
  mov %rax, %r9
  call try_transfer
  pop %r10
  pop %r9
  pop %r8
  pop %rdx
  pop %rsi
  pop %rdi
  pop %rcx
  cmp $-11, %rax  // EAGAIN
  cmove %rcx, %rax
  ret

// The same for a patched `rdtsc`, whose result comes back in edx and eax. Only the flags are lost.
.org 0x30
  push %rcx
  push %rdi
  push %rsi
  push %r8
  push %r9
  push %r10
  push %r11
  call try_counter
  pop %r11
  pop %r10
  pop %r9
  pop %r8
  pop %rsi
  pop %rdi
  pop %rcx
  mov %rax, %rdx
  mov %eax, %eax
  shr $32, %rdx
  ret

.section .flag, "a"
.global is_warm
.hidden is_warm
is_warm:
  .byte 0

.section .note.GNU-stack, "", @progbits
