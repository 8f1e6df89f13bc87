/* Bare code, which is mapped at the system-call page. */
OUTPUT_FORMAT(binary)

SECTIONS {
  . = 0;
  .text : { KEEP(*(.entry)) *(.text*) *(.rodata*) }
  ASSERT(. <= 8192, "the code runs into the shared memory")
  /DISCARD/ : { *(*) }
}
