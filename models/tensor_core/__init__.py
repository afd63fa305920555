"""Which forms of wgmma.mma_async (sm_90a) and of tcgen05.ld and tcgen05.st (sm_100a) exist."""
