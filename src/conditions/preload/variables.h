// How the launcher and the conditions' library know each other.
#pragma once

#define CONDITIONS_LIBRARY "belljar-conditions.so"

/// Holds KEY=VALUE words between colons. Each condition of a run adds its own.
#define CONDITIONS_VARIABLE "BELLJAR_CONDITIONS"

#define KEY_SHIFT "shift="     ///< Seconds by which the date is ahead.
#define KEY_START "start="     ///< The real time at which the run began.
#define KEY_SYNC "sync="       ///< Milliseconds that a sync takes.
#define KEY_LISTING "listing=" ///< An enum listing_order.
#define KEY_SEED "seed="
#define KEY_POSING "posing=" ///< 1 if the command runs as another user.
/// A directory in which the library makes an empty file for each thing that it has to tell.
#define KEY_NOTES "notes="

// A note's name is one of these, followed by the name of a program or a function.
#define NOTE_LOADED "loaded "
#define NOTE_UNREACHED "unreached "
#define NOTE_UNMAPPED "unmapped "

enum listing_order { LISTING_AS_IS, LISTING_SORTED, LISTING_REVERSED, LISTING_SHUFFLED };
