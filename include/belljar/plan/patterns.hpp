#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace belljar::plan {

/// Whether `text` holds a wildcard: *, ? or [.
bool is_glob(std::string_view text);

/// Whether one file name fits one component of a pattern. Wildcards match a leading dot too, and
/// a name always fits itself, so that a file that is called "[id].json" is not missed.
bool component_matches(const std::string& pattern, std::string_view name);

/// A set of path patterns. A look-up's cost follows the depth of the path, not the size of the set.
/// All paths are normal.
class PatternSet {
public:
    /// The pattern is `directory`, taken literally, followed by `glob`, which may be empty. A
    /// component ** in the glob stands for any number of directories.
    void add(std::string_view directory, std::string_view glob, std::size_t id);

    struct Match {
        std::size_t id;
        std::size_t length; ///< Of the start of the path that fits the pattern.
    };

    /// The patterns that `path` or one of its ancestors fits, the outermost first.
    std::vector<Match> matches(std::string_view path) const { return walk(path).matches; }
    bool covers(std::string_view path) const { return !matches(path).empty(); }

    /// The id of a pattern that `wanted` accepts, and that something beneath `path` could fit.
    using Wanted = std::function<bool(std::size_t id)>;
    std::optional<std::size_t> beneath(std::string_view path, const Wanted& wanted) const;
    /// The same for one that names `path` as one of its directories, with no wildcard.
    std::optional<std::size_t> rooted_beneath(std::string_view path, const Wanted& wanted) const;

private:
    using Edges = std::map<std::string, std::size_t, std::less<>>;

    struct Node {
        Edges names;
        /// Wildcard components, by their literal start and end, so that few are tried for a name.
        std::map<std::pair<std::size_t, std::size_t>, std::map<std::string, Edges>> globs;
        std::size_t any_depth = 0; ///< The node after a **, or 0.
        bool repeats = false;      ///< This is such a node.
        std::vector<std::size_t> ends;
        std::vector<std::size_t> passes; ///< The patterns that go on beneath this node.
    };

    std::size_t extend(std::size_t from, std::string_view component, bool literal, std::size_t id);
    void enter(std::size_t node, std::vector<std::size_t>& states) const;
    void advance(const Node& node, std::string_view name, std::vector<std::size_t>& states) const;

    struct Walk {
        std::vector<Match> matches;
        std::vector<std::size_t> states;
    };
    Walk walk(std::string_view path) const;

    std::vector<Node> nodes_{1};
};

} // namespace belljar::plan
