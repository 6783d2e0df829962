// The README's program, exactly as it stands there.

#include <samples/README-1.inc>
