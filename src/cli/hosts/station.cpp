#include "cli/hosts/station.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include "cli/hosts/host_part.hpp"

namespace tutti::cli {

Station::Station(const Order& order, int host, const Inheritance& inheritance, Deliver deliver)
    : host_(host), deliver_(std::move(deliver)) {
  // On the launcher's own host, rank 0 has the launcher's input itself.
  const bool gets_input = host == order.layout.host_by_rank[0] && host != order.layout.local_host;
  host::Pipe input = gets_input ? host::make_pipe() : host::Pipe{};
  host::Pipe output = host::make_pipe();
  host::Pipe errors = order.joined_output ? host::Pipe{} : host::make_pipe();
  host::Pipe down = host::make_pipe();
  host::Pipe up = host::make_pipe();
  process_ = fork();
  if (process_ < 0) fail_to_fork("the job");
  if (process_ == 0) {
    prctl(PR_SET_NAME, "job-output", 0UL, 0UL, 0UL);
    if (gets_input) dup2(input.reader.get(), STDIN_FILENO);
    dup2(output.writer.get(), STDOUT_FILENO);
    dup2((errors.writer ? errors : output).writer.get(), STDERR_FILENO);
    _exit(run_host_part(order, host, inheritance, std::move(down.reader), std::move(up.writer)));
  }
  keeper_ = Channel(std::move(up.reader), std::move(down.writer));
  input_ = StreamReceiver(std::move(input.writer), host, STDIN_FILENO, deliver_);
  output_ = StreamSender(std::move(output.reader), host, STDOUT_FILENO, deliver_);
  errors_ = StreamSender(std::move(errors.reader), host, STDERR_FILENO, deliver_);
}

void Station::send(const Message& message) {
  if (message.kind == Kind::data) {
    input_.take_data(message);
  } else if (message.kind == Kind::credit) {
    output_.take_credit(message);
    errors_.take_credit(message);
  } else {
    keeper_.send(message);
  }
}

void Station::watch(Poller& poller) {
  keeper_.watch(poller);
  input_.watch(poller);
  output_.watch(poller);
  errors_.watch(poller);
  if (!finished_ && ranks_gone_ && output_.done() && errors_.done()) poller.wake_at(at_once);
}

void Station::serve() {
  while (const std::optional<Message> message = keeper_.take()) {
    if (message->kind == Kind::kept) {
      ranks_gone_ = true;
    } else {
      deliver_(*message);
    }
  }
  if (!keeper_.open() && !std::exchange(ranks_gone_, true)) {
    deliver_(compose(Kind::lost, host_, std::vector{host_}, true,
                     std::string_view("a process of the launcher was killed there")));
  }
  if (ranks_gone_ && output_.done() && errors_.done() && !std::exchange(finished_, true)) {
    deliver_(compose(Kind::finished, host_));
  }
}

void Station::process_ended(pid_t process) {
  if (process == process_) process_ = 0;
}

void Station::close() {
  ranks_gone_ = finished_ = true;
  keeper_.close();
  input_ = {};
  output_ = {};
  errors_ = {};
}

}  // namespace tutti::cli
