#pragma once

#include <string>
#include <vector>

namespace belljar {

enum class Severity {
    hint,    ///< Advice. It is printed unless --quiet is given.
    notice,  ///< It is always printed.
    gap,     ///< Something is not enforced or watched. `explain` and the report say so.
    warning, ///< A gap in what the user asked for, so it is always printed as well.
};

/// One thing that a run has to tell the user. The text is raw; whoever prints it escapes it.
struct Note {
    Severity severity = Severity::notice;
    std::string text;

    bool is_gap() const { return severity == Severity::gap || severity == Severity::warning; }
    bool is_printed(bool quiet) const {
        return severity == Severity::hint ? !quiet : severity != Severity::gap;
    }
};

using Notes = std::vector<Note>;

inline void append(Notes& notes, const Notes& more) {
    notes.insert(notes.end(), more.begin(), more.end());
}

} // namespace belljar
