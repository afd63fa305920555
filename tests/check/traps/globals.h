struct Halves { int low[2], high[2]; };
inline Halves shared;
