#pragma once

#include "belljar/diagnose/order_search.hpp"

namespace belljar::diagnose {

/// What became of one condition.
struct Tried {
    enum class Kind { untried, skipped, passed, unconfirmed, found };

    const conditions::Condition* condition = nullptr;
    Kind kind = Kind::untried;
    RunCount count;                 ///< Of the setting that first failed; else of all that ran.
    std::vector<std::string> notes; ///< Why it was skipped, or what was left untried.
};

/// The search behind `why` and `shake`. It knows the command only by how its trials end.
class Inquiry {
public:
    /// `runs` is how many settings of each condition are tried in search of a failure.
    Inquiry(Lab& lab, const std::vector<const conditions::Condition*>& conditions,
            std::size_t runs = 0);

    /// Finds all that makes the command fail. If it fails as it stands, goes on as explain() does.
    void shake();
    /// For a command that has failed as it stands: finds the tests or the condition that decide it.
    void explain();

    bool found() const;
    bool is_red() const { return evidence.count({}).failures > 0; }

    Evidence evidence;
    std::vector<Finding> findings;
    OrderSearch orders{evidence, findings};
    std::vector<Tried> tried;

private:
    Tried* row_of(const conditions::Condition& condition);
    Result<conditions::Variations> vary(const conditions::Condition& condition, std::size_t count);
    void try_settings(Tried& row, const Experiment& control,
                      const conditions::Variations& variations);
    void confirm(Tried& row, const Experiment& control, const conditions::Variation& setting,
                 const conditions::Variations& variations);
    void narrow(Finding& finding, const std::vector<std::string>& values);
    void name_victims(Finding& finding);
    void explain_by(const conditions::Condition& condition, std::optional<Experiment> control,
                    std::size_t count);

    std::size_t runs_;
};

} // namespace belljar::diagnose
