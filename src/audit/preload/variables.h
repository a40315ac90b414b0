// How the launcher and the library know each other.
#pragma once

#define CARRIER_LIBRARY "belljar-audit.so"
/// "TEST,CLEARED,PATH": two ids in the log, in decimal, and the log's file.
#define CARRIER_STATE "BELLJAR_AUDIT"
