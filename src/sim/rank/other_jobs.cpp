#include "sim/rank/other_jobs.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "host/bootstrap/parentage.hpp"
#include "host/jobs/spawn_request.hpp"

namespace tutti::sim {
namespace {

class SlotLifeline final : public platform::Lifeline {
 public:
  explicit SlotLifeline(const RankSlot& slot) : slot_(slot) {}

  State state() override { return slot_.active ? State::alive : State::gone; }

 private:
  const RankSlot& slot_;
};

class SpawnedJob final : public platform::Offspring {
 public:
  std::optional<std::string> failure() override { return std::nullopt; }
  void adopt() override {}
};

}  // namespace

SimulatedOtherJobs::SimulatedOtherJobs(RankContext& context, platform::Transport& network,
                                       std::string names_folder)
    : context_(context),
      segment_(context.segment()),
      network_(network),
      names_folder_(std::move(names_folder)) {}

/// Ports and names are those of one simulation. The same in a replay, as programs may print them.
std::string SimulatedOtherJobs::prefix() const {
  return fmt::format("simulated.{}.", segment_.slot(context_.rank()).round);
}

std::string SimulatedOtherJobs::own_contact() { return prefix() + std::to_string(context_.rank()); }

ProcessId SimulatedOtherJobs::learn(std::string_view contact) {
  const std::string start = prefix();
  const long slot = contact.starts_with(start) ? leading_number(contact.substr(start.size())) : -1;
  if (slot < 0 || slot >= segment_.header().taken_slots) {
    fail(ErrorClass::port, "the other process is not in this simulation");
  }
  return segment_.process_at(static_cast<int>(slot), segment_.slot(context_.rank()).round);
}

std::shared_ptr<platform::Lifeline> SimulatedOtherJobs::follow(ProcessId process) {
  return std::make_shared<SlotLifeline>(segment_.slot(SharedSegment::slot_of(process)));
}

std::unique_ptr<platform::Offspring> SimulatedOtherJobs::spawn(
    std::span<const platform::SpawnedProgram> programs, std::string_view port) {
  const std::string request = packed(host::SpawnRequest{
      std::string(port), {programs.begin(), programs.end()}, os::working_folder()});
  if (std::ssize(request) > SharedSegment::box_bytes) {
    fail(ErrorClass::spawn, "the commands have {} bytes, and a simulation takes {}", request.size(),
         SharedSegment::box_bytes);
  }
  context_.hold_turn();
  context_.hand_over(Operation::flush);
  RequestBlock& block = segment_.request_block();
  request.copy(segment_.request(), request.size());
  block.request_bytes = std::ssize(request);
  context_.hand_over(Operation::spawn);
  const std::string refusal = block.text.data();
  context_.release_turn();
  if (!refusal.empty()) fail(ErrorClass::spawn, "{}", refusal);
  return std::make_unique<SpawnedJob>();
}

std::optional<std::string> SimulatedOtherJobs::parent_port() {
  if (context_.rank() < segment_.header().ranks) return std::nullopt;
  return host::inherited_parent_port();
}

platform::NameService& SimulatedOtherJobs::names() {
  if (!names_)
    names_.emplace(names_folder_, fmt::format("simulation {}", segment_.header().identity));
  return *names_;
}

}  // namespace tutti::sim
