#include "belljar/policy/known.hpp"

#include "belljar/policy/address.hpp"
#include "belljar/policy/document.hpp"
#include "belljar/policy/entries.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <charconv>
#include <set>

namespace belljar::policy {
namespace {

constexpr std::string_view format_mark =
    "# Format 2: each line below excuses only the test that it names.";

/// The byte that a \xNN at the start of `text` stands for.
std::optional<char> escaped_byte(std::string_view text) {
    unsigned byte = 0;
    if (text.size() < 4 || !text.starts_with("\\x") ||
        std::from_chars(&text[2], &text[2] + 2, byte, 16).ptr != &text[2] + 2) {
        return std::nullopt;
    }
    return static_cast<char>(byte);
}

std::string decode(std::string_view field) {
    std::string text;
    for (std::size_t at = 0; (at = field.find('\\')) != sys::npos;) {
        const auto byte = escaped_byte(field.substr(at));
        text.append(field.substr(0, at)).push_back(byte.value_or('\\'));
        field.remove_prefix(at + (byte ? 4 : 1));
    }
    return text.append(field);
}

/// Spells out what is unprintable, what reading would trim or decode, and the bytes of `also`.
std::string encode(std::string_view text, std::string_view also = "") {
    const std::string_view kept = without_stray_spaces(text);
    std::string field;
    for (const char& byte : text) {
        const bool trimmed = &byte < kept.data() || &byte >= kept.data() + kept.size();
        const bool spelled = trimmed || also.find(byte) != sys::npos ||
                             escaped_byte(text.substr(static_cast<size_t>(&byte - text.data())));
        field += spelled ? fmt::format("\\x{:02x}", static_cast<unsigned char>(byte))
                         : std::string(1, byte);
    }
    return sys::printable(field);
}

Result<> check_target(std::string_view path) {
    return looks_like_address(path) ? parse_address(path, "/", "/").map([](const Address&) {})
                                    : check_glob(path);
}

Result<KnownWrite> parse_line(std::string_view line) {
    const std::size_t tab = line.find('\t');
    if (tab == sys::npos) {
        return fail(
            line.starts_with("<<<<<<<")
                ? "this is a merge conflict. Keep both sides' lines and delete the markers."
            : line.starts_with('#')
                ? "this file takes no comments, since --update-known would lose them."
                : "there is no tab here. A line is a test, one tab (not spaces) and a path.");
    }
    const std::string_view path = without_stray_spaces(line.substr(tab + 1));
    if (path.empty() || path.find('\t') != sys::npos) {
        return fail("a line is a test, one tab and one path. Give each path a line of its own.");
    }
    return check_target(path).map([&] {
        return KnownWrite{decode(without_stray_spaces(line.substr(0, tab))), decode(path)};
    });
}

} // namespace

KnownList::KnownList(std::vector<KnownWrite> entries) {
    if (!std::ranges::is_sorted(entries, {}, &KnownWrite::test)) {
        std::ranges::sort(entries, {}, &KnownWrite::test);
    }
    entries_ = std::make_shared<const std::vector<KnownWrite>>(std::move(entries));
}

std::span<const KnownWrite> KnownList::all() const {
    return entries_ ? *entries_ : std::span<const KnownWrite>();
}

std::span<const KnownWrite> KnownList::of(const std::string& test) const {
    const auto entries = all();
    const auto before = [](const KnownWrite& a, const KnownWrite& b) { return a.test < b.test; };
    const auto [first, last] =
        std::equal_range(entries.begin(), entries.end(), KnownWrite{test}, before);
    return {first, last};
}

Result<std::vector<KnownWrite>> parse_known(std::string_view text, std::string_view file,
                                            std::vector<std::uint32_t>* lines) {
    if (const auto checked = check_encoding(text, file); !checked) {
        return failure(checked);
    }
    std::vector<KnownWrite> entries;
    bool marked = false;
    std::uint32_t number = 0;
    for (const std::string_view line : sys::split(text, '\n')) {
        ++number;
        const std::string_view trimmed = without_stray_spaces(line);
        if (trimmed.empty() || trimmed == format_mark) {
            marked = marked || !trimmed.empty();
            continue;
        }
        auto entry = parse_line(line);
        if (!entry) {
            return fail_at(file, number, entry.error().message);
        }
        if (!marked) {
            entry->test = as_former(entry->test);
        }
        entries.push_back(std::move(*entry));
        if (lines != nullptr) {
            lines->push_back(number);
        }
    }
    return entries;
}

std::string render_known(const std::vector<KnownWrite>& entries) {
    std::set<std::string> above;
    std::set<std::string> below;
    for (const KnownWrite& entry : entries) {
        // A real file's name may look like a malformed glob or address.
        const std::string path = encode(entry.path);
        (is_former(entry.test) ? above : below)
            .insert(fmt::format("{}\t{}\n", encode(plain_name(entry.test)),
                                check_target(path) ? path : encode(entry.path, "[*:")));
    }
    return fmt::format("{}{}\n{}", sys::join({above.begin(), above.end()}, ""), format_mark,
                       sys::join({below.begin(), below.end()}, ""));
}

} // namespace belljar::policy
