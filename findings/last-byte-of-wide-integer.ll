@g = addrspace(1) global i65 -2
