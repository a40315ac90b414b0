#include "belljar/cli/verb.hpp"

namespace belljar::cli {

const std::vector<VerbEntry>& verbs() {
    static const std::vector<VerbEntry> table{
        {"run", "Run one command in a sandbox", TakesCommand::yes, make_run, true},
        {"each", "One sandbox for each test, in parallel", TakesCommand::optional, make_each, true},
        {"audit", "Which variables, personal files and addresses does it use?", TakesCommand::yes,
         make_audit, true},
        {"why", "Red here, green there: which variables or files decide it?", TakesCommand::yes,
         make_why},
        {"shake", "Green here: which CI condition turns it red?", TakesCommand::yes, make_shake},
        {"explain", "Show the environment and the paths, each with its rule",
         TakesCommand::optional, make_explain, true},
        {"doctor", "Try what this host can enforce, and say how to get the rest", TakesCommand::no,
         make_doctor},
        {"init", "Write a belljar.toml; with a command, draft it from an audit",
         TakesCommand::optional, make_init},
        {"hook", "Stop a coding agent from running tests outside belljar", TakesCommand::no,
         make_hook},
    };
    return table;
}

} // namespace belljar::cli
