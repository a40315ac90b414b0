#include "belljar/sandbox/channel.hpp"

#include "belljar/sys/text.hpp"
#include "belljar/watch/hints.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <climits>
#include <cstring>

namespace belljar::sandbox {
namespace {

/// A packet is this, then the subject, a NUL and the text.
struct Header {
    Message::Kind kind;
    int value;
};

constexpr std::size_t longest_text = std::size_t{3} * PATH_MAX;

struct Control {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

} // namespace

SetupFailure setup_failure(Missing missing, std::string_view action, std::string_view subject) {
    const int error = errno;
    const std::string what =
        fmt::format("cannot {}{}{}", action, subject.empty() ? "" : " ", subject);
    return {missing, std::string(subject), fail_errno(what, error).value().message};
}

std::optional<std::pair<Channel, Channel>> Channel::make() {
    std::array<int, 2> fds{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds.data()) != 0) {
        return std::nullopt;
    }
    std::pair<Channel, Channel> ends;
    ends.first.fd_.reset(fds[0]);
    ends.second.fd_.reset(fds[1]);
    return ends;
}

bool Channel::send(const Message& message) const {
    const Header header{message.kind, message.value};
    std::string packet(reinterpret_cast<const char*>(&header), sizeof header);
    packet += message.subject + '\0' + message.text;
    // Some agents' sandboxes refuse sendto, and none refuses write.
    if (!message.descriptor) {
        return ::write(fd(), packet.data(), packet.size()) >= 0;
    }
    iovec data{packet.data(), packet.size()};
    Control control;
    const msghdr envelope{nullptr, 0, &data, 1, control.bytes.data(), control.bytes.size(), 0};
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope);
    *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    const int sent = message.descriptor.get();
    std::memcpy(CMSG_DATA(rights), &sent, sizeof sent);
    // The descriptor is the listener that would have to answer if this call were trapped.
    return ::syscall(SYS_sendmsg, fd(), &envelope, 0, 0, 0, long{BELLJAR_MARK}) >= 0;
}

std::optional<Message> Channel::receive() const {
    Header header{};
    std::array<char, longest_text> text;
    std::array<iovec, 2> parts{{{&header, sizeof header}, {text.data(), text.size()}}};
    Control control;
    msghdr envelope{nullptr, 0, parts.data(), 2, control.bytes.data(), control.bytes.size(), 0};
    ssize_t size = 0;
    // ECONNRESET: the other end was closed with a message unread. What it sent is still to come.
    do {
        size = ::recvmsg(fd(), &envelope, MSG_CMSG_CLOEXEC);
    } while (size < 0 && (errno == ECONNRESET || errno == EINTR));
    if (size <= static_cast<ssize_t>(sizeof header)) {
        errno = size < 0 ? errno : 0;
        return std::nullopt;
    }
    const auto fields = sys::split({text.data(), size - sizeof header}, '\0');
    Message message{header.kind, header.value, std::string(fields.front()),
                    std::string(fields.back())};
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope)) {
        int received = -1;
        std::memcpy(&received, CMSG_DATA(rights), sizeof received);
        message.descriptor.reset(received);
    }
    return message;
}

Latch::Latch() {
    if (std::array<int, 2> fds{}; ::pipe2(fds.data(), O_CLOEXEC) == 0) {
        reader_.reset(fds[0]);
        writer_.reset(fds[1]);
    }
}

bool Latch::open() const { return ::write(writer_.get(), "", 1) == 1; }

bool Latch::wait() const {
    char byte = 0;
    return ::read(reader_.get(), &byte, 1) == 1;
}

} // namespace belljar::sandbox
