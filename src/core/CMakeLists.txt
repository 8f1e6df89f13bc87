vgrid_part(core fmt::fmt)
