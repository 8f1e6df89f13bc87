// Reads the cycle counter from a shared library, as FFTW and GROMACS do.
#pragma once

unsigned long read_counter(void);
unsigned long read_counter_and_core(void);
