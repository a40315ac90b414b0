// What the launcher and the library agree on.
#pragma once

#define RETRY_LIBRARY "belljar-retry.so"

/// watch::unwatched
enum { RETRY_UNWATCHED = 0x6a61726c };
