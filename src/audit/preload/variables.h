// How the launcher and the library know each other.
#pragma once

#define CARRIER_LIBRARY "belljar-audit.so"
/// "SEGMENT,TEST,CLEARED" in decimal: the log's shared memory, and two ids in it.
#define CARRIER_STATE "BELLJAR_AUDIT"
