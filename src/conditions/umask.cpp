// The condition `umask`: new files get other permissions than belljar's 022 gives them.
#include "belljar/conditions/condition.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::conditions {
namespace {

Applied apply_umask(sandbox::Request& request, const Variation& setting) {
    const auto text = single_value(setting, "077");
    if (!text) {
        return failure(text);
    }
    if (text->empty() || text->size() > 4 ||
        text->find_first_not_of("01234567") != std::string::npos ||
        std::stoul(*text, nullptr, 8) > 0777) {
        return fail(fmt::format("'{}' is not an octal mask, such as 027", *text));
    }
    request.umask = std::stoul(*text, nullptr, 8);
    return std::make_unique<Effect>();
}

} // namespace

constinit const Condition file_mask{
    .name = "umask",
    .cure = "give the file its mode with chmod, or set the umask in the test",
    .vary = [](const Survey& survey) -> Result<Variations> {
        return take_turns(survey, {"002", "027", "077"});
    },
    .apply = apply_umask,
    .describe = [](const Variation& setting) { return "umask " + setting.values.front(); },
    .may_help = true,
};

} // namespace belljar::conditions
