// Under `strict`, nothing is writable or reachable unless a rule lists it.
#include "../random_case.hpp"
#include "belljar/watch/scope.hpp"

#include <arpa/inet.h>

namespace belljar::watch {
namespace {

using policy::PathClass;

plan::Plan strict_plan(plan::Case& made) {
    made.policy.strict.value = true;
    made.policy.project_access.value = policy::Project::protect;
    made.policy.home.value = policy::Home::empty;
    made.policy.network.value = policy::Network::listed;
    made.features.no_listener.clear();
    made.options.watch.reset();
    auto plan = made.plan();
    RC_ASSERT(plan.has_value());
    return std::move(*plan);
}

/// Whether the kernel would let a write through to the real file.
bool kernel_allows(const plan::Plan& plan, const std::string& path) {
    const plan::Area& area = plan.areas.at(path);
    return area.by_name || area.access == plan::Access::write;
}

TEST(StrictProperties, NoExistingFileChangesUnlessAWriteRuleListsIt) {
    std::size_t allowed = 0;
    plan::for_all([&] {
        plan::Case made;
        const plan::Plan plan = strict_plan(made);
        Scope scope(plan, nullptr, {});
        for (const std::string& path : made.places) {
            const host::FileType type = made.disk.resolve(path).type;
            Place place{path, type != host::FileType::missing};
            place.status.st_mode = type == host::FileType::directory ? S_IFDIR : S_IFREG;
            for (const Action action : {Action::open, Action::remove, Action::metadata}) {
                const Trap trap{calls.data(), action, O_WRONLY | O_CREAT};
                const Write write{::getpid(), trap, place, {}};
                const bool new_in_tmp = !place.exists && sys::is_within(path, "/var/tmp");
                if (write.futile() != 0 || write.operation() == "rmdir" || new_in_tmp) {
                    continue;
                }
                if (scope.judge(write).error == 0 && kernel_allows(plan, path)) {
                    RC_ASSERT(made.lists(PathClass::write, path) && !made.is_ledger(path));
                    ++allowed;
                }
            }
        }
    });
    EXPECT_GT(allowed, 100U);
}

TEST(StrictProperties, NoOtherMachineIsReachedUnlessItIsListed) {
    const std::vector<std::string> hosts{"198.51.100.1", "198.51.100.10", "203.0.113.1",
                                         "2001:db8::1", "2001:db8::10"};
    const std::vector<std::uint16_t> ports{0, 80, 8080};
    plan::for_all([&] {
        plan::Case made;
        made.policy.connect = *rc::gen::resize(
            3, rc::gen::container<std::vector<policy::Address>>(rc::gen::construct<policy::Address>(
                   rc::gen::elementOf(hosts), rc::gen::elementOf(ports))));
        const plan::Plan plan = strict_plan(made);
        Scope scope(plan, nullptr, {});
        Sockets sockets;
        const std::string host = *rc::gen::elementOf(hosts);
        const std::uint16_t port = *rc::gen::element<std::uint16_t>(80, 8080, 443);

        // An IPv4 address in its mapped form is the same address.
        sockaddr_in6 address{AF_INET6, htons(port)};
        const bool v4 = host.find(':') == std::string::npos;
        ::inet_pton(AF_INET6, (v4 ? "::ffff:" + host : host).c_str(), &address.sin6_addr);
        const Peer peer = Peer::from({reinterpret_cast<const char*>(&address), sizeof address}, "");
        const Trap trap{calls.data(), Action::send};
        const Verdict verdict =
            scope.judge({::getpid(), trap, {}, {}}, peer,
                        {.protocol = *rc::gen::element("TCPv6", "UDPv6")}, sockets);
        const bool listed =
            std::ranges::any_of(made.policy.connect, [&](const policy::Address& each) {
                return each.host == host && (each.port == 0 || each.port == port);
            });
        RC_ASSERT((verdict.error == 0) == listed);
        RC_ASSERT(verdict.ledger == !listed);
    });
}

} // namespace
} // namespace belljar::watch
