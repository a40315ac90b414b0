// Writes the C++ source that defines what filter.hpp declares.
// Usage: make_filter OUTPUT [--empty]. The option, which is for tests, empties the table of calls.

#include "belljar/watch/calls.hpp"
#include "belljar/watch/hints.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

namespace {

using belljar::watch::Call;
using belljar::watch::calls;
using belljar::watch::Kind;
using belljar::watch::no;
namespace plan = belljar::plan;

void require(bool holds, std::string_view what) {
    if (!holds) {
        std::fprintf(stderr, "make_filter: failed at %s\n", std::string(what).c_str());
        std::exit(1);
    }
}

/// The native one, and the 32-bit one whose programs it can run.
std::vector<std::uint32_t> architectures() {
    std::vector<std::uint32_t> all{seccomp_arch_native()};
    if (all[0] == SCMP_ARCH_X86_64) {
        all.push_back(SCMP_ARCH_X86);
    } else if (all[0] == SCMP_ARCH_AARCH64) {
        all.push_back(SCMP_ARCH_ARM);
    }
    std::sort(all.begin(), all.end());
    return all;
}

using Conditions = std::vector<scmp_arg_cmp>;

/// The call is trapped if all the conditions of one entry hold.
std::vector<Conditions> when_to_trap(const Call& call, plan::Traps traps) {
    const auto has_flag = [&](unsigned flag, unsigned value) {
        return Conditions{{static_cast<unsigned>(call.flags), SCMP_CMP_MASKED_EQ, flag, value}};
    };
    const auto is_request = [](unsigned long request) {
        return Conditions{{1, SCMP_CMP_MASKED_EQ, UINT32_MAX, request}};
    };
    const auto unmarked = [&](Conditions conditions) {
        if (call.takes_mark()) {
            conditions.push_back({5, SCMP_CMP_NE, BELLJAR_MARK, 0});
        }
        return conditions;
    };
    const bool wanted = call.only_for == 0 || (call.only_for & traps) != 0;
    // Whether a file can be written is for the supervisor to say.
    if (call.kind == Kind::access) {
        std::vector<Conditions> all{
            {{static_cast<unsigned>(call.path + 1), SCMP_CMP_MASKED_EQ, W_OK, W_OK}}};
        if (wanted) {
            all.push_back(unmarked({}));
        }
        return all;
    }
    if (call.number != no || !wanted) {
        return {};
    }
    if (call.kind == Kind::open || call.kind == Kind::open_handle) {
        constexpr unsigned exclusive = O_CREAT | O_EXCL;
        std::vector<Conditions> all{has_flag(exclusive, O_CREAT),
                                    unmarked(has_flag(exclusive, exclusive))};
        for (const unsigned flag : {O_WRONLY, O_RDWR, O_TRUNC}) {
            all.push_back(has_flag(flag | O_CREAT, flag));
        }
        if (call.kind == Kind::open && (traps & plan::reads) != 0) {
            all.push_back(has_flag(O_DIRECTORY | O_PATH, 0));
        }
        if (call.kind == Kind::open && (traps & plan::lookups) != 0) {
            all.push_back(unmarked({}));
        }
        return all;
    }
    if ((call.kind == Kind::stat || call.kind == Kind::statx) && call.flags != no) {
        return {unmarked(has_flag(AT_EMPTY_PATH, 0))};
    }
    if (call.name == "sendto") {
        return {{{static_cast<unsigned>(call.path), SCMP_CMP_NE, 0, 0}}};
    }
    if (call.name == "ioctl") {
        return {is_request(FS_IOC_SETFLAGS), is_request(FS_IOC32_SETFLAGS),
                is_request(FS_IOC_FSSETXATTR)};
    }
    return {call.kind == Kind::undumpable ? Conditions{{0, SCMP_CMP_EQ, PR_SET_DUMPABLE, 0}}
                                          : unmarked({})};
}

void trap(scmp_filter_ctx context, std::string_view name, const Conditions& conditions) {
    const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
    require(seccomp_rule_add_array(context, SCMP_ACT_NOTIFY, number, conditions.size(),
                                   conditions.data()) == 0,
            name);
}

/// Nothing else would refuse these calls, so they depend neither on the table nor on a mark.
void stop_truncation(scmp_filter_ctx context) {
    for (const char* name : {"truncate", "truncate64", "openat2"}) {
        trap(context, name, {});
    }
    for (const auto& [name, flags] :
         {std::pair("open", 1U), {"openat", 2}, {"open_by_handle_at", 2}}) {
        trap(context, name, {{flags, SCMP_CMP_MASKED_EQ, O_TRUNC, O_TRUNC}});
    }
}

/// Loading a filter makes the kernel precompute which calls it always allows. That pass stops at
/// any instruction that reads an argument, so we read one on the 32-bit path: it saves a quarter
/// of the load time.
std::vector<sock_filter> skip_32_bit_cache() {
    return {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, seccomp_arch_native(), 1, 0),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args))};
}

/// libseccomp cannot carry a call that it does not know across architectures, so a few
/// instructions for those go before its own.
void add_new_calls(std::vector<sock_filter>& program, std::span<const Call> table,
                   plan::Traps traps) {
    program.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)));
    std::vector<sock_filter> rules;
    const auto answer = [&](unsigned test, unsigned number, unsigned action) {
        rules.push_back(BPF_JUMP(BPF_JMP | test | BPF_K, number, 0, 1));
        rules.push_back(BPF_STMT(BPF_RET | BPF_K, action));
    };
    for (const Call& call : table) {
        if (call.number != no) {
            answer(BPF_JEQ, call.number, SECCOMP_RET_USER_NOTIF);
        }
    }
    if ((traps & plan::truncation) != 0) {
        // Higher numbers are an architecture's private calls, or a debugger's.
        constexpr unsigned first_private = 1000;
        rules.push_back(BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first_private, 2, 0));
        answer(BPF_JGT, belljar::watch::newest_call, SECCOMP_RET_ERRNO | ENOSYS);
    }
    // From this number on, a call has the same one on every architecture.
    constexpr unsigned first_shared = 424;
    program.push_back(BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first_shared, 0,
                               static_cast<std::uint8_t>(rules.size())));
    program.insert(program.end(), rules.begin(), rules.end());
}

std::vector<sock_filter> compile(std::span<const Call> table, plan::Traps traps) {
    // The filter is for the kernel that will run it, whatever the one that builds it can do.
    constexpr unsigned level_with_notify = 5;
    require(seccomp_api_set(level_with_notify) == 0, "seccomp_api_set");
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
    require(seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)) == 0 &&
                seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, 2) == 0,
            "attributes");
    for (const std::uint32_t architecture : architectures()) {
        require(architecture == seccomp_arch_native() ||
                    seccomp_arch_add(context, architecture) == 0,
                "seccomp_arch_add");
    }
    for (const Call& call : table) {
        for (const Conditions& conditions : when_to_trap(call, traps)) {
            trap(context, call.name, conditions);
        }
    }
    if ((traps & plan::truncation) != 0) {
        stop_truncation(context);
    }
    // A ring makes calls that no filter sees. Programs fall back when there is none.
    require(seccomp_rule_add(context, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(io_uring_setup), 0) == 0,
            "io_uring_setup");

    const int file = memfd_create("filter", 0);
    require(seccomp_export_bpf(context, file) == 0 && lseek(file, 0, SEEK_SET) == 0, "export");
    seccomp_release(context);
    std::vector<sock_filter> program = skip_32_bit_cache();
    add_new_calls(program, table, traps);
    for (sock_filter next{}; read(file, &next, sizeof next) == sizeof next;) {
        program.push_back(next);
    }
    close(file);
    return program;
}

/// One program for each set of groups.
void write_programs(std::span<const Call> table) {
    std::string names;
    for (plan::Traps traps = 0; traps <= plan::all_traps; ++traps) {
        std::printf("static constexpr sock_filter program_%u[] = {\n", traps);
        for (const sock_filter& each : compile(table, traps)) {
            std::printf("    {%u, %u, %u, %u},\n", each.code, each.jt, each.jf, each.k);
        }
        std::puts("};");
        names += "program_" + std::to_string(traps) + ", ";
    }
    std::printf("static constexpr std::span<const sock_filter> programs[] = {%s};\n",
                names.c_str());
}

void write_numbers() {
    constexpr int highest = 511;
    std::puts("static constexpr CallNumber numbers[] = {");
    for (const std::uint32_t architecture : architectures()) {
        for (int number = 0; number <= highest; ++number) {
            char* name = seccomp_syscall_resolve_num_arch(architecture, number);
            const auto* call = std::find_if(calls.begin(), calls.end(), [&](const Call& each) {
                return each.number == number || (name != nullptr && each.name == name);
            });
            if (call != calls.end()) {
                std::printf("    {%u, %d, %td},\n", architecture, number, call - calls.begin());
            }
            std::free(name);
        }
    }
    std::puts("};");
}

} // namespace

int main(int argc, char** argv) {
    require(argc >= 2 && std::freopen(argv[1], "w", stdout) != nullptr, "opening the output");
    std::puts("#include \"belljar/watch/filter.hpp\"\nnamespace belljar::watch {");
    write_programs({calls.data(), argc == 2 ? calls.size() : 0});
    write_numbers();
    std::puts("std::span<const sock_filter> filter(plan::Traps traps) { return programs[traps]; }\n"
              "std::span<const CallNumber> call_numbers() { return numbers; }\n"
              "}");
    return std::fclose(stdout) == 0 ? 0 : 1;
}
