#include "cli/hosts/agent.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/hosts/subtree.hpp"
#include "cli/run/launcher.hpp"
#include "cli/run/roster.hpp"

namespace tutti::cli {
namespace {

/// The launcher sends its greeting before the login, so this passes only if it is cut off then.
constexpr std::chrono::seconds time_for_greeting{10};
constexpr std::size_t max_greeting_bytes = 256;

/// Moves the stream out of the way, so that no child keeps it open or writes into it.
host::Descriptor take_over(int stream) {
  host::Descriptor moved =
      host::checked_descriptor(fcntl(stream, F_DUPFD_CLOEXEC, 3), "take over a standard stream");
  close(stream);
  fill_standard_streams();
  return moved;
}

/// False if nothing arrives within `limit`, of which 0 is none.
bool read_more(Channel& parent, std::chrono::seconds limit) {
  if (!parent.open()) return false;
  std::array watched{pollfd{parent.descriptor(), POLLIN, 0}};
  wait_for(watched, limit.count() == 0 ? never : Clock::now() + limit);
  parent.read();
  return watched[0].revents != 0;
}

/// Returns the job's fault_seconds.
std::chrono::seconds exchange_greetings(Channel& parent) {
  while (parent.unread().find('\n') == std::string_view::npos &&
         parent.unread().size() < max_greeting_bytes && read_more(parent, time_for_greeting)) {
  }
  std::string_view rest = parent.unread();
  std::string_view line = host::take_field(rest, '\n');
  parent.skip(parent.unread().size() - rest.size());
  const std::string_view mark = host::take_field(line, ' ');
  const std::string_view secret = host::take_field(line, ' ');
  const long fault_seconds = host::leading_number(line);
  if (mark != launcher_mark || fault_seconds < 0 || fault_seconds > INT_MAX) {
    refuse(
        "an agent got no greeting from `tutti run`; the remote shell must pass its standard input "
        "on, and login scripts must not read it");
  }
  parent.send(std::make_shared<const std::string>(agent_greeting(secret)));
  parent.flush();
  return std::chrono::seconds(fault_seconds);
}

Message await_order(Channel& parent) {
  const std::chrono::seconds limit = exchange_greetings(parent);
  std::optional<Message> message;
  while (!(message = parent.take()) && read_more(parent, limit)) {
  }
  if (!message || message->kind != Kind::order) refuse("an agent got no order from `tutti run`");
  return std::move(*message);
}

void relay(Channel& parent, Subtree& subtree, int host) {
  const host::Descriptor signals = watch_signals({SIGHUP, SIGINT, SIGQUIT, SIGTERM});
  while (true) {
    while (const std::optional<Message> message = parent.take()) subtree.send(*message);
    if (!parent.open()) return;
    Poller poller;
    parent.watch(poller);
    poller.on_readable(signals, [&] {
      const int signal = take_signal(signals);
      parent.send(compose(Kind::failure, host, status_for_signal(signal),
                          fmt::format("its agent got {}", describe_signal(signal)), true));
    });
    if (!subtree.turn(poller)) continue;
    if (parent.count_beat()) return;
    parent.send(Message{});
  }
}

}  // namespace

int run_agent() {
  const Inheritance inheritance = prepare_to_fork();
  prctl(PR_SET_NAME, "job-agent", 0UL, 0UL, 0UL);
  host::Descriptor input = take_over(STDIN_FILENO);
  Channel parent(std::move(input), take_over(STDOUT_FILENO));
  const auto [order, hosts] = fields_of<Order, std::vector<int>>(await_order(parent));
  const int host = hosts.at(0);

  Subtree subtree(order, host, std::span(hosts).subspan(1), inheritance,
                  [&](const Message& message) { parent.send(message); });
  relay(parent, subtree, host);
  subtree.close();
  return 0;
}

}  // namespace tutti::cli
