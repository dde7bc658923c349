#include "check/collectives.hpp"

#include "check/comparison.hpp"
#include "collective/call.hpp"

namespace tutti::check {

Collectives::Collectives(collective::Services& services, const Reporter& reporter)
    : services_(services),
      reporter_(reporter),
      sum_(op::make_builtin(op::Builtin::sum)),
      word_(datatype::make_basic(datatype::Basic::uint64)) {}

void Collectives::compare(comm::Communicator& communicator, const Origin& origin,
                          const Terms& terms) {
  // Another job may not be checked.
  if (communicator.spans_jobs()) return;
  if (!communicator.companion())
    communicator.companion() = make_ref<Forum>(services_, communicator);
  auto& forum = static_cast<Forum&>(*communicator.companion());
  const auto comparison = make_ref<Comparison>(forum, communicator, origin, terms, reporter_);
  const Ref<message::Request> request =
      collective::start(forum.channel, collective::Kind::check,
                        [comparison, sum = op::Reducer(*sum_, *word_)](collective::Peers peers) {
                          return Comparison::run(peers, comparison.get(), sum);
                        });
  if (terms.form == collective::Form::blocking) return await({request, communicator.context(), {}});
  // In steps that double, as many may stay under way.
  if (pending_.size() >= prune_at_) {
    pending_.remove_if([](const Pending& pending) { return pending.request->done(); });
    prune_at_ = 2 * pending_.size() + 1;
  }
  pending_.push_back({request, communicator.context(), name_in_form(terms.kind, terms.form)});
}

void Collectives::await_verdicts() {
  for (const Pending& pending : std::exchange(pending_, {})) await(pending);
}

// To the user, it is the program's own collective that waits.
void Collectives::await(const Pending& pending) {
  services_.endpoint.progress().wait_until([&] { return pending.request->done(); },
                                           [&](message::Standstill& standstill) {
                                             standstill.add(*pending.request);
                                             for (message::Want& want : standstill.wants) {
                                               want.route.envelope.context = pending.context;
                                               want.operation = pending.operation;
                                             }
                                           });
}

}  // namespace tutti::check
