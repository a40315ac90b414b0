#include "belljar/hook/shell.hpp"

#include <algorithm>
#include <utility>

namespace belljar::hook {
namespace {

constexpr int deepest_subshell = 32;
constexpr std::string_view word_ends = " \t\r\n;&|()<>";

class ShellParser {
public:
    explicit ShellParser(std::string_view line) : line_(line) {}

    std::optional<std::vector<ShellCommand>> parse() {
        std::vector<ShellCommand> commands = read_list('\0');
        return failed_ ? std::nullopt : std::optional(std::move(commands));
    }

private:
    using List = std::vector<ShellCommand>;

    bool more() const { return !failed_ && at_ < line_.size(); }
    char peek() const { return more() ? line_[at_] : '\0'; }

    bool take(std::string_view text) {
        const bool found = more() && line_.substr(at_).starts_with(text);
        at_ += found ? text.size() : 0;
        return found;
    }

    void skip_all(std::string_view characters) {
        at_ = std::min(line_.find_first_not_of(characters, at_), line_.size());
    }

    /// The text before the next `end`, which is not taken.
    std::string_view read_until(char end) {
        const std::size_t begin = at_;
        at_ = std::min(line_.find(end, at_), line_.size());
        return line_.substr(begin, at_ - begin);
    }

    void expect(std::string_view text) { failed_ = !take(text); }

    /// Reads commands up to and including `closer`, or to the end of the line if that is NUL.
    List read_list(char closer) {
        const char outer = std::exchange(closer_, closer);
        failed_ = failed_ || ++depth_ > deepest_subshell;
        List list;
        std::vector<ShellWord> words;
        const auto end_command = [&] {
            if (!words.empty()) {
                list.push_back({.words = std::exchange(words, {})});
            }
        };
        while (more() && peek() != closer) {
            if (take(" ") || take("\t") || take("\r") || take("\\\n")) {
                continue;
            }
            if (peek() == '#') {
                read_until('\n');
            } else if (take("(") || take("<(") || take(">(")) {
                list.push_back({.subshell = read_list(')')});
            } else if (take("&>") || peek() == '<' || peek() == '>') {
                read_redirection(list);
            } else if (take("\n")) {
                end_command();
                skip_here_documents();
            } else if (take(";") || take("&") || take("|")) {
                end_command();
            } else if (peek() == ')') {
                failed_ = true;
            } else if (ShellWord word = read_word(list); !is_descriptor(word)) {
                words.push_back(std::move(word));
            }
        }
        end_command();
        failed_ = failed_ || (closer == '\0' ? more() : !take({&closer, 1}));
        --depth_;
        closer_ = outer;
        return list;
    }

    /// Whether the word that was just read is the 2 of 2>FILE.
    bool is_descriptor(const ShellWord& word) const {
        return (peek() == '<' || peek() == '>') &&
               word.text.find_first_not_of("0123456789") == std::string::npos;
    }

    void read_redirection(List& list) {
        const bool writes = peek() != '<';
        const bool here_document = !take("<<<") && (take("<<-") || take("<<"));
        skip_all("<>&|");
        skip_all(" \t");
        ShellWord target = read_word(list);
        if (here_document) {
            delimiters_.push_back(std::move(target.text));
        } else if (writes) {
            list.push_back({.output = std::move(target.text)});
        }
    }

    /// Their text is data, however much it looks like commands.
    void skip_here_documents() {
        for (const std::string& delimiter : std::exchange(delimiters_, {})) {
            for (bool ended = false; more() && !ended; take("\n")) {
                skip_all("\t");
                ended = read_until('\n') == delimiter;
            }
        }
    }

    /// The command substitutions in the word are added to `list`.
    ShellWord read_word(List& list) {
        ShellWord word{.begin = at_};
        while (more() && peek() != closer_) {
            if (take("'")) {
                word.text += read_until('\'');
                expect("'");
            } else if (take("$'")) {
                while (more() && peek() != '\'') {
                    read_character(word, "\\'");
                }
                expect("'");
            } else if (take("\"")) {
                while (more() && peek() != '"') {
                    read_part(word, list, "\\\"$`");
                }
                expect("\"");
            } else if (word.text.ends_with('=') && take("(")) {
                read_list(')'); // The elements of an array, which are no commands.
            } else if (word_ends.find(peek()) == std::string_view::npos) {
                read_part(word, list, line_.substr(at_ + 1, 1));
            } else {
                break;
            }
        }
        word.end = at_;
        return word;
    }

    /// Reads one expansion or character.
    void read_part(ShellWord& word, List& list, std::string_view escapable) {
        const std::size_t begin = at_;
        word.expands = word.expands || peek() == '$' || peek() == '`';
        if (take("$((")) {
            for (int open = 2; more() && open > 0; ++at_) {
                open += static_cast<int>(peek() == '(') - static_cast<int>(peek() == ')');
            }
        } else if (take("${")) {
            read_until('}');
        } else if (take("$(")) {
            list.push_back({.subshell = read_list(')')});
        } else if (take("`")) {
            list.push_back({.subshell = read_list('`')});
        } else {
            read_character(word, escapable);
            return;
        }
        word.text += line_.substr(begin, at_ - begin);
    }

    /// A backslash is dropped before one of `escapable`, and together with a newline.
    void read_character(ShellWord& word, std::string_view escapable) {
        if (take("\\\n")) {
            return;
        }
        if (peek() == '\\' && at_ + 1 < line_.size() &&
            escapable.find(line_[at_ + 1]) != std::string_view::npos) {
            ++at_;
        }
        word.text += line_[at_++];
    }

    std::string_view line_;
    std::size_t at_ = 0;
    char closer_ = '\0';
    int depth_ = 0;
    bool failed_ = false;
    std::vector<std::string> delimiters_; ///< Of the here-documents that start on the next line.
};

} // namespace

std::optional<std::vector<ShellCommand>> parse_shell(std::string_view line) {
    return ShellParser(line).parse();
}

} // namespace belljar::hook
