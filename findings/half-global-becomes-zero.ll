@g = addrspace(1) global half 1.5
