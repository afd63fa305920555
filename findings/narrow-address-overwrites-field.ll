@x = addrspace(1) global i32 1
@g = addrspace(1) global { i32, i32 } { i32 ptrtoint (ptr addrspace(1) @x to i32), i32 5 }
