#include "belljar/sandbox/investigation.hpp"

namespace belljar::sandbox {
namespace {

/// Whether the project had to do without its overlay.
bool lacks_overlay(const Rehearsal& rehearsal, const std::string& project) {
    return rehearsal.site.backend != plan::Backend::namespaces ||
           rehearsal.site.no_overlay.contains(project) ||
           !rehearsal.site.can_copy(host::real_disk().resolve(project));
}

} // namespace

Result<Notes> prepare(Request& request, const Investigation& investigation) {
    request.options.throwaway = !investigation.in_place;
    const auto rehearsal = rehearse(request);
    if (!rehearsal) {
        return failure(rehearsal);
    }
    if (investigation.hands_over_secrets && !investigation.host_network) {
        if (rehearsal->site.backend != plan::Backend::namespaces) {
            return fail("this hands the command your real URLs and tokens, and without namespaces "
                        "its network cannot be made private\nAdd --network host to accept that; "
                        "`belljar doctor` says how to get namespaces.");
        }
        request.policy.network = {policy::Network::private_, {policy::Layer::flag, "belljar"}};
    }
    request.options.backend = rehearsal->site.backend;

    Notes gaps;
    if (request.options.throwaway && lacks_overlay(*rehearsal, request.policy.project)) {
        if (request.policy.file.empty()) {
            return fail("this host cannot give a throwaway view of the project, and no policy "
                        "file declares its ledgers\nAdd --in-place to let the command's writes be "
                        "real, or write a policy with `belljar init`.");
        }
        request.options.throwaway = false;
        gaps.push_back({Severity::warning,
                        "The command runs in place, and its writes to the project are real: this "
                        "host cannot put an overlay on it."});
    }
    return gaps;
}

} // namespace belljar::sandbox
