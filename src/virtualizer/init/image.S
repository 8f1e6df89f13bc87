// The init program, as data inside vgrid.
.section .rodata
.global vgrid_init_start, vgrid_init_end
vgrid_init_start:
.incbin INIT_PROGRAM
vgrid_init_end:
.section .note.GNU-stack, "", @progbits
