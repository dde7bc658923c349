#include "profile/outputs.hpp"

#include "base/error.hpp"
#include "os/command.hpp"
#include "profile/page.hpp"
#include "profile/trace.hpp"
#include "profile/wording.hpp"
#include "replay/file.hpp"

namespace tutti::profile {
namespace {

std::optional<ResultFile> prepare(std::string_view flag, const std::optional<std::string>& path) {
  if (!path) return std::nullopt;
  try {
    return ResultFile(*path);
  } catch (const Error& error) {
    refuse("{}: {}", flag, error.what());
  }
}

/// By rank. Throws an Error unless they make a whole trace.
std::vector<replay::Stream> gather_streams(std::size_t job_size, std::vector<HostRecord>& hosts) {
  std::vector<replay::Stream> streams(job_size);
  for (HostRecord& host : hosts) {
    for (replay::Stream& stream : host.streams) streams.at(stream.rank) = std::move(stream);
  }
  for (const replay::Stream& stream : streams) {
    if (!stream.refusal.empty()) fail(ErrorClass::other, "rank {} {}", stream.rank, stream.refusal);
  }
  const auto unfinished = std::ranges::find(streams, false, &replay::Stream::is_finished);
  if (unfinished != streams.end()) {
    fail(ErrorClass::other, "rank {} was not recorded up to MPI_Finalize",
         unfinished - streams.begin());
  }
  return streams;
}

}  // namespace

Outputs::Outputs(const Request& request)
    : page_(prepare("--report", request.page)),
      trace_(prepare("--trace", request.trace)),
      record_(prepare("--record", request.record)) {
  const auto keep_apart = [](const char* flags, const auto& one, const auto& other) {
    if (one && other && one->is_same_as(*other)) refuse("{} both name {}", flags, one->path());
  };
  keep_apart("--report and --trace", page_, trace_);
  keep_apart("--report and --record", page_, record_);
  keep_apart("--trace and --record", trace_, record_);
}

Outputs::Result Outputs::write(JobFacts job, std::vector<HostRecord> hosts) const {
  Result result{.status = job.status};
  if (record_) write_record(job.host_by_rank.size(), hosts, result);
  if (page_ || trace_) write_profile(std::move(job), std::move(hosts), result);
  return result;
}

void Outputs::write_record(std::size_t job_size, std::vector<HostRecord>& hosts,
                           Result& result) const {
  try {
    const std::vector<replay::Stream> streams = gather_streams(job_size, hosts);
    record_->write([&](Sink& sink) {
      replay::write_trace(streams, true, [&](std::string_view bytes) { sink.put(bytes); });
    });
    replay::Notes notes = 0;
    for (const replay::Stream& stream : streams) notes |= stream.notes;
    for (const std::string& note : replay::spell_notes(notes)) {
      result.messages.push_back(fmt::format("note: in a replay of {}, {}", record_->path(), note));
    }
  } catch (const Error& error) {
    result.messages.push_back(fmt::format("{} is not written: {}", record_->path(), error.what()));
    result.status = std::max(result.status, 1);
  }
}

void Outputs::write_profile(JobFacts job, std::vector<HostRecord> hosts, Result& result) const {
  const Profile profile = merge(std::move(job), std::move(hosts));
  const auto fill = [&](const std::optional<ResultFile>& file, auto writer) {
    try {
      if (file) file->write([&](Sink& sink) { writer(profile, sink); });
    } catch (const Error& error) {
      result.messages.emplace_back(error.what());
      result.status = std::max(result.status, 1);
    }
  };
  fill(page_, write_page);
  fill(trace_, write_trace);
  if (profile.recorded_ranks() == 0 && profile.job.status == 0) {
    result.messages.emplace_back("warning: nothing was recorded, as no rank initialised MPI");
  }
  if (const Count dropped = profile.dropped_events(); trace_ && dropped > 0) {
    result.messages.push_back(fmt::format(
        "warning: {} lacks {} that were dropped from the middle of the run; see --trace-events",
        trace_->path(), spell_count(dropped, "event")));
  }
}

}  // namespace tutti::profile
