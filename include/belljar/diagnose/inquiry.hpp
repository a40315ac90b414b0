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

    Evidence& evidence() { return evidence_; }
    const Evidence& evidence() const { return evidence_; }
    const std::vector<Finding>& findings() const { return findings_; }
    const std::vector<Tried>& tried() const { return tried_; }
    std::vector<std::string> gaps() const;
    bool found() const;

    /// Finds all that makes the command fail. If it fails as it stands, goes on as explain() does.
    void shake();
    /// For a command that has failed as it stands: finds the tests or the condition that decide it.
    void explain();
    /// The quick part of that. Returns whether other tests account for every test that fails.
    bool explain_by_pollution();
    /// Finds those of the suspects that decide the verdict.
    Blame blame(const Suspects& suspects);

private:
    Tried* chosen(const conditions::Condition& condition);
    Result<conditions::Variations> vary(const conditions::Condition& condition, std::size_t count);
    void repeat_plain(std::uint64_t runs);
    void note_pollution(Tried& tried);
    void try_settings(Tried& tried, const Experiment& control,
                      const conditions::Variations& variations);
    void confirm(Tried& tried, const Experiment& control, const conditions::Variation& setting,
                 const conditions::Variations& variations);
    conditions::Variation narrow(const conditions::Variation& whole,
                                 const std::vector<std::string>& values, const Finding& finding);
    std::vector<std::string> victims_of(const Experiment& experiment);
    void explain_by(const conditions::Condition& condition, std::optional<Experiment> control,
                    std::size_t count);

    Evidence evidence_;
    std::vector<Finding> findings_;
    OrderSearch orders_{evidence_, findings_};
    std::vector<Tried> tried_;
    bool more_causes_ = false;
    std::multimap<std::string, std::size_t> roots_; ///< Findings by conditions::root_of.
    std::size_t runs_;
};

} // namespace belljar::diagnose
