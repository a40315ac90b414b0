// The supervisor's side of protocol.hpp.
#include "belljar/watch/protocol.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/answers.hpp"

#include <cstring>

namespace belljar::watch {
namespace {

constexpr std::size_t largest_message = 128 << 20;

/// One call on the protocol's path.
struct Exchange {
    const Case& in;
    Scopes& scopes;
    Network& network;
    TestNames& tests;

    Read<Reply> answer_attribute() const {
        const Trap& trap = in.trap;
        return in.inspector.read_string(in.pid(), trap.value()).and_then([&](const auto& verb) {
            if (verb == protocol::where) {
                return answer_where(in, trap.value(1));
            }
            if (verb == protocol::identify) {
                return identify(trap.value(1));
            }
            return in.inspector.read(in.pid(), trap.value(1), trap.value(2))
                .map([&](const std::string& payload) {
                    return fail_with(take(sys::process_of(in.pid()), verb, payload));
                });
        });
    }

    Read<Reply> identify(std::uint64_t address) const {
        return in.inspector.read<belljar_identity>(in.pid(), address).and_then([&](auto own) {
            return in.put(address, bytes_of(in.scope.shadow.identity_of(own)), 0);
        });
    }

    Reply answer_mkdir() const {
        const Name& name = in.trap.first;
        const std::string text =
            name.path.substr(std::strlen(protocol::path) + 1) + (name.slash ? "/" : "");
        const std::size_t slash = text.find('/');
        const std::string payload = slash == std::string::npos ? "" : text.substr(slash + 1);
        return fail_with(take(in.pid(), text.substr(0, slash), payload));
    }

    Reply answer_open() const {
        const std::string& path = in.trap.first.path;
        network.check_corked();
        if (path == protocol::path) {
            return give_text(tests.take_unread(in.pid()));
        }
        if (sys::base_name(path) == protocol::hello) {
            return give_text(in.scope.rules.directories.tmp());
        }
        const auto findings = scopes.finish(sys::base_name(path));
        return findings ? give_text(encode(*findings)) : fail_with(ENOTDIR);
    }

    /// Returns an errno.
    int take(pid_t speaker, std::string_view verb, std::string_view payload) const {
        network.check_corked();
        if (verb == protocol::test || verb == protocol::set_up) {
            Announcement said = Announcement::parse(payload);
            if (!payload.empty()) {
                tell_records(&Record::running, said.test);
            }
            tests.set(speaker, std::move(said), verb == protocol::set_up || payload.empty());
            return tests.has_unread(speaker) ? EROFS : 0;
        }
        if (verb == protocol::check) {
            return tests.has_unread(speaker) ? EROFS : 0;
        }
        if (verb == protocol::adopt) {
            auto handover = decode_handover(payload);
            return handover ? scopes.adopt(in, std::move(*handover)) : EINVAL;
        }
        if (verb == protocol::skip) {
            tell_records(&Record::skipped, Announcement::parse(payload).test);
        } else if (verb == protocol::host) {
            const auto words = sys::split(payload, ' ');
            network.name_host(speaker, std::string(words.front()), words.back());
        } else if (verb != protocol::hello) {
            return EINVAL;
        }
        return 0;
    }

    void tell_records(void (Record::*tell)(const std::string&), const Test& test) const {
        for (Scope* scope = &in.scope; scope != nullptr; scope = scope->outer.get()) {
            (scope->record.*tell)(test.name);
            (scope->record.*tell)(test.former);
        }
    }
};

} // namespace

Read<Reply> answer_message(const Case& in, Scopes& scopes, Network& network, TestNames& tests) {
    const Exchange exchange{in, scopes, network, tests};
    const Trap& trap = in.trap;
    if (trap.call->kind == Kind::set_attribute && trap.value(2) <= largest_message) {
        return exchange.answer_attribute();
    }
    if (trap.action == Action::make && trap.first.path != protocol::path) {
        return exchange.answer_mkdir();
    }
    return trap.action == Action::open ? exchange.answer_open() : fail_with(ENOTDIR);
}

} // namespace belljar::watch
