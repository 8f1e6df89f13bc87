/* One segment, whose bytes lie in the file as they do in memory. layout.h has the two offsets. */
PHDRS {
  text PT_LOAD FLAGS(5) FILEHDR PHDRS;
  dynamic PT_DYNAMIC FLAGS(4);
  frames PT_GNU_EH_FRAME;
}

SECTIONS {
  . = SIZEOF_HEADERS;
  .hash : { *(.hash) } :text
  .gnu.hash : { *(.gnu.hash) }
  .dynsym : { *(.dynsym) }
  .dynstr : { *(.dynstr) }
  .gnu.version : { *(.gnu.version) }
  .gnu.version_d : { *(.gnu.version_d) }
  .dynamic : { *(.dynamic) } :text :dynamic
  .eh_frame_hdr : { *(.eh_frame_hdr) } :text :frames
  .eh_frame : { KEEP(*(.eh_frame)) } :text
  .text : { *(.text*) *(.rodata*) }
  .entry 0xac0 : { KEEP(*(.entry)) }
  .flag 0xaf0 : { KEEP(*(.flag)) }
  /DISCARD/ : { *(.comment) *(.note*) }
}

VERSION {
  LINUX_2.6 { global: __vdso_*; local: *; };
}
