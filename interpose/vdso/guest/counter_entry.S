// What a patched `rdtsc` calls. The result comes back in edx and eax, or the zero flag is set if the instruction
// must still be run. Only the flags are lost.
.section .entry, "ax"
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
