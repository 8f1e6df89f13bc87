# The part of `slurm` that stands for no accounting.
vgrid: 1
vars: {host: , cluster: , members: , folder: , users: , shares: }
accepts: {shares: ""}
