// Alone in this file, so that the compiler cannot know what the launcher will put in it.
#include "paths.h"

const struct belljar_hints hints = {BELLJAR_HINTS_START};
