// The most registers with which a number of waves stay resident.
#include <cassert>

static unsigned wavesFor(unsigned registers, unsigned file, unsigned granule) {
  return file / ((registers + granule - 1) / granule * granule);
}

static unsigned registersFor(unsigned waves, unsigned file, unsigned granule) {
#ifdef BUGGY
  return file / waves;
#else
  return file / waves / granule * granule;
#endif
}

void check_register_occupancy(unsigned waves, unsigned file, unsigned granule) {
  if (waves == 0 || waves > 20 || granule == 0 || granule > 24 || file < 512 || file > 2048) return;
  assert(wavesFor(registersFor(waves, file, granule), file, granule) >= waves);
}
