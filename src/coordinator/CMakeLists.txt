vgrid_part(coordinator virtualizer netsim)
