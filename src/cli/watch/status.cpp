#include "cli/watch/status.hpp"

#include <map>

#include "cli/watch/status_desk.hpp"
#include "host/bootstrap/wire.hpp"

namespace tutti::cli {
namespace {

constexpr std::string_view status_usage_text = R"(Usage: tutti status [JOB]

Shows what each rank of a running job is doing. JOB is the process id of its `tutti run`, `mpiexec`
or `tutti sim`. Without it, shows all of your jobs that were started on this host.
)";

/// A simulation of many ranks asks them one by one.
constexpr std::chrono::seconds time_for_status{15};

/// The names of the desks' sockets, by job.
std::multimap<long, std::string> find_desks() {
  const std::string mark = " @" + StatusDesk::name_prefix();
  const std::string table = host::read_file("/proc/net/unix");
  std::multimap<long, std::string> desks;
  for (std::string_view rest = table; !rest.empty();) {
    const std::string_view line = host::take_field(rest, '\n');
    const std::size_t start = line.find(mark);
    // Accepted sockets have the name too, but not the flag of one that listens.
    if (start == std::string_view::npos || line.find(" 00010000 ") == std::string_view::npos)
      continue;
    desks.emplace(host::leading_number(line.substr(start + mark.size())), line.substr(start + 2));
  }
  return desks;
}

/// False if it has ended meanwhile.
bool show_answer(long job, const host::Descriptor& desk, Time deadline) {
  std::array watched{pollfd{desk.get(), POLLIN, 0}};
  wait_for(watched, deadline);
  host::wire::Packet answer;
  if (watched[0].revents == 0) {
    print(fmt::format("job {}: its launcher does not answer; it may be stopped\n", job));
  } else if (host::wire::receive(desk, answer) == host::wire::Receipt::packet) {
    print(answer.body);
  } else {
    return false;
  }
  return true;
}

}  // namespace

int show_status(Arguments arguments) {
  if (!arguments.empty() && (arguments[0] == "--help" || arguments[0] == "-h")) {
    print(status_usage_text);
    return 0;
  }
  if (arguments.size() > 1) refuse("status takes one job at most; see `tutti status --help`");
  const long wanted = arguments.empty() ? 0 : host::leading_number(arguments[0]);
  if (!arguments.empty() && (wanted <= 0 || std::to_string(wanted) != arguments[0])) {
    refuse("\"{}\" is not the process id of a launcher; see `tutti status --help`", arguments[0]);
  }
  std::vector<std::pair<long, host::Descriptor>> visits;
  for (const auto& [job, name] : find_desks()) {
    if (wanted != 0 && job != wanted) continue;
    host::Descriptor desk = host::wire::connect_to(name);
    if (desk && host::wire::trusted_peer(desk)) visits.emplace_back(job, std::move(desk));
  }
  const Time deadline = Clock::now() + time_for_status;
  bool has_shown = false;
  for (const auto& [job, desk] : visits) has_shown |= show_answer(job, desk, deadline);
  if (has_shown) return 0;
  complain(wanted != 0 ? fmt::format("process {} is not the launcher of a job of yours", wanted)
                       : "you have no job whose launcher runs on this host");
  return 1;
}

}  // namespace tutti::cli
