#include "cli/hosts/branch.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "cli/run/roster.hpp"

namespace tutti::cli {
namespace {

/// Of a shell's words, enough for the longest complaint of ssh.
constexpr std::size_t max_quoted_bytes = 1024;
constexpr std::chrono::milliseconds time_for_last_words{500};

std::string greeting_mark(std::string_view secret) {
  return fmt::format("{} tutti-agent ", secret);
}

/// A plain word stays as it is, for commands that run their arguments with no shell.
std::string quote_for_shell(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter > 127 || std::strchr("/._-+,:@", letter) != nullptr;
  };
  if (std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::vector<std::string> command_for(const Order& order, const std::string& host) {
  if (order.remote_shell.empty()) return {order.executable, agent_command};
  std::vector<std::string> command = order.remote_shell;
  if (command[0] == "ssh" || command[0].ends_with("/ssh")) {
    // ssh keeps the first value of an option, so the user's own stand. A new master connection
    // would be killed with the job, under any other session that had come to share it.
    command.insert(command.end(), {"-T", "-oBatchMode=yes", "-oControlMaster=no"});
    // A little sooner than the launcher gives up, so that ssh says why.
    const long seconds = std::min(order.login_seconds - 1, 3600L);
    if (seconds > 0) command.push_back(fmt::format("-oConnectTimeout={}", seconds));
  }
  command.insert(command.end(), {host, quote_for_shell(order.executable), agent_command});
  return command;
}

[[noreturn]] void become_shell(Arguments command, const std::string& folder,
                               std::array<int, 3> streams, const Inheritance& inheritance,
                               pid_t parent) {
  prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGKILL), 0UL, 0UL, 0UL);
  if (getppid() != parent) _exit(1);
  // With no terminal it can neither prompt, nor be killed by Ctrl-C before the ranks have ended.
  setsid();
  setenv("SSH_ASKPASS_REQUIRE", "never", 1);
  unsetenv("SSH_CONNECTION");  // The agent must not take this login for its own.
  // The command may have relative paths. It is for the ranks to report a missing folder.
  [[maybe_unused]] const int entered = chdir(folder.c_str());
  for (int stream = 0; stream < 3; ++stream) dup2(streams[stream], stream);
  setrlimit(RLIMIT_NOFILE, &inheritance.descriptor_limit);
  sigprocmask(SIG_SETMASK, &inheritance.signal_mask, nullptr);
  execvp(command[0].c_str(), exec_array(command).data());
  host::write_all(STDERR_FILENO, cannot_run(command[0], errno).what());
  _exit(status_not_found);
}

/// Makes one printable line of a shell's words.
std::string flatten(std::string_view words) {
  std::string text;
  while (!words.empty()) {
    std::string line(host::take_field(words, '\n'));
    std::erase_if(line, [](unsigned char letter) { return letter < ' '; });
    if (!line.empty()) text += (text.empty() ? "" : " / ") + line;
  }
  return text;
}

}  // namespace

std::string agent_greeting(std::string_view secret) {
  return fmt::format("{}{}\n", greeting_mark(secret), control_version);
}

Branch::Branch(const Order& order, std::span<const int> hosts, const Inheritance& inheritance,
               Deliver deliver)
    : order_(order),
      hosts_(hosts.begin(), hosts.end()),
      deliver_(std::move(deliver)),
      command_(command_for(order, order.layout.hosts.at(hosts[0]))) {
  start_shell(inheritance);
  channel_.send(std::make_shared<const std::string>(
      fmt::format("{} {} {}\n", launcher_mark, order.secret, order.fault_seconds)));
  if (order.login_seconds > 0) {
    login_deadline_ = Clock::now() + std::chrono::seconds(order.login_seconds);
  }
}

void Branch::start_shell(const Inheritance& inheritance) {
  host::Pipe down = host::make_pipe();
  host::Pipe up = host::make_pipe();
  host::Pipe errors = host::make_pipe();
  const pid_t parent = getpid();
  process_ = fork();
  if (process_ < 0) fail_to_fork("a remote shell");
  if (process_ == 0) {
    become_shell(command_, order_.folder, {down.reader.get(), up.writer.get(), errors.writer.get()},
                 inheritance, parent);
  }
  channel_ = Channel(std::move(up.reader), std::move(down.writer));
  errors_ = without_blocking(std::move(errors.reader));
}

void Branch::send(const Frame& message) {
  if (greeted_) channel_.send(message);
}

void Branch::watch(Poller& poller) {
  channel_.watch(poller);
  poller.on_readable(errors_, [this] { read_errors(); });
  if (!over_) poller.wake_at(std::min(login_deadline_, end_deadline_));
}

void Branch::note(std::string& words, std::string_view more) const {
  words += more;
  // A command that is no remote shell may echo its input.
  for (std::size_t at = 0; (at = words.find(order_.secret, at)) != std::string::npos;) {
    words.replace(at, order_.secret.size(), "...");
  }
  words.erase(0, words.size() - std::min(words.size(), max_quoted_bytes));
}

void Branch::read_errors() {
  std::array<char, 65536> block;
  const ssize_t bytes = read(errors_.get(), block.data(), block.size());
  if (bytes > 0) note(error_words_, {block.data(), static_cast<std::size_t>(bytes)});
  if (bytes == 0) errors_.close();
}

/// Skips what login scripts print.
void Branch::read_greeting() {
  const std::string mark = greeting_mark(order_.secret);
  const std::string_view text = channel_.unread();
  const std::size_t start = text.find(mark);
  const std::size_t end = text.find('\n', start);
  if (end == std::string_view::npos) {
    const std::size_t noise = text.size() - std::min(text.size(), max_quoted_bytes);
    note(login_words_, text.substr(0, noise));
    channel_.skip(noise);
    return;
  }
  const std::string_view greeting = text.substr(start, end + 1 - start);
  channel_.skip(end + 1);
  if (greeting.ends_with("\r\n")) return give_up("the remote shell must not use a terminal");
  if (greeting != agent_greeting(order_.secret)) {
    return give_up(fmt::format("{} is another version of Tutti there", order_.executable));
  }
  greeted_ = true;
  login_deadline_ = never;
  read_errors();
  error_words_.clear();  // Such as a banner, which explains nothing that happens later.
  channel_.send(compose(Kind::order, hosts_[0], order_, hosts_));
}

void Branch::serve() {
  if (!greeted_ && !over_) read_greeting();
  if (over_) return channel_.skip(channel_.unread().size());
  while (const std::optional<Message> message = greeted_ ? channel_.take() : std::nullopt) {
    deliver_(*message);
  }
  const Time now = Clock::now();
  if (channel_.garbled()) return give_up("something else wrote into its agent's stream");
  if (now >= end_deadline_ || (!channel_.open() && wait_status_)) return give_up(explain_end());
  if (!channel_.open() || wait_status_) {
    end_deadline_ = std::min(end_deadline_, now + time_for_last_words);
  }
  if (now >= login_deadline_) {
    give_up(fmt::format("no agent answered through {} within {} s (see --login-timeout)",
                        command_[0], order_.login_seconds));
  }
}

void Branch::beat(const Pulse& pulse) {
  if (!greeted_ || over_) return;
  channel_.send(Message{});
  if (channel_.count_beat()) {
    give_up(fmt::format("it has not answered for {:g} s (see --fault-seconds)",
                        pulse.fatal_silence().count()));
  }
}

void Branch::process_ended(pid_t process, int wait_status) {
  if (process != process_) return;
  process_ = 0;
  wait_status_ = wait_status;
}

std::string Branch::explain_end() const {
  std::string how = "closed its stream";
  if (wait_status_) {
    how = WIFSIGNALED(*wait_status_)
              ? fmt::format("was killed by {}", describe_signal(WTERMSIG(*wait_status_)))
              : fmt::format("exited with status {}", WEXITSTATUS(*wait_status_));
  }
  return fmt::format("{}{} {}", greeted_ ? "its agent or the connection has ended; " : "",
                     command_[0], how);
}

void Branch::give_up(const std::string& reason) {
  read_errors();
  note(login_words_, channel_.unread());
  const std::string words =
      flatten(error_words_.empty() && !greeted_ ? login_words_ : error_words_);
  over_ = true;
  channel_.close();
  if (running()) kill(process_, SIGKILL);
  deliver_(compose(Kind::lost, hosts_[0], hosts_, greeted_,
                   words.empty() ? reason : fmt::format("{}: {}", reason, words)));
}

void Branch::close() {
  over_ = true;
  channel_.close_output();
  if (!greeted_ && running()) kill(process_, SIGKILL);
}

}  // namespace tutti::cli
