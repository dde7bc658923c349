// The methods of tutti.Native, on the type-erased part of the C++ interface.

#include <tutti_Native.h>

#include <cstdlib>
#include <mutex>
#include <unordered_map>

#include "submission.hpp"

namespace tutti::java {
namespace {

/// What Java has a handle to. Handles start at 1 and are not used again.
template <class T>
class Registry {
 public:
  /// Is never destroyed, as daemon threads run on while the process exits.
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  jlong add(T value) {
    const std::lock_guard lock(mutex_);
    entries_.emplace(++last_, std::move(value));
    return last_;
  }
  /// These two return an empty T for a handle that has none.
  T find(jlong handle) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(handle);
    return entry == entries_.end() ? T() : entry->second;
  }
  T take(jlong handle) {
    const std::lock_guard lock(mutex_);
    const auto node = entries_.extract(handle);
    return node.empty() ? T() : node.mapped();
  }

 private:
  std::mutex mutex_;
  std::unordered_map<jlong, T> entries_;
  jlong last_ = 0;
};

using Teams = Registry<Team>;
using Submissions = Registry<std::shared_ptr<Submission>>;

Team open_team(jlong handle) {
  Team team = Teams::instance().find(handle);
  if (!team) throw TeamError("this team is closed");
  return team;
}

/// Threads that may be in MPI on their own account. -1 once MPI is being finalised.
std::atomic<int> visitors = 0;

/// Java's threads run on during System.exit, and MPI must not be finalised under them.
class Visit {
 public:
  Visit() {
    for (int count = visitors;;) {
      if (count < 0) throw TeamError("the process is exiting");
      if (visitors.compare_exchange_weak(count, count + 1)) return;
    }
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { --visitors; }
};

void stop_mpi_if_idle(int status, void* /*argument*/) {
  int none = 0;
  if (status == 0 && visitors.compare_exchange_strong(none, -1)) detail::stop_mpi();
}

/// Runs `body`, and turns what it throws into a pending Java exception.
template <class Body>
auto guarded(JNIEnv* env, const Body& body) noexcept -> decltype(body()) {
  const auto raise = [env](const char* type, const char* message) {
    if (env->ExceptionCheck() == JNI_TRUE) return;
    if (jclass found = env->FindClass(type)) env->ThrowNew(found, message);
  };
  try {
    return body();
  } catch (const std::bad_alloc&) {
    raise("java/lang/OutOfMemoryError", "out of native memory");
  } catch (const std::exception& error) {
    raise("tutti/TeamException", error.what());
  }
  return decltype(body())();
}

std::string text_of(JNIEnv* env, jstring string) {
  if (string == nullptr) return {};
  std::string text(env->GetStringUTFLength(string), '\0');
  env->GetStringUTFRegion(string, 0, env->GetStringLength(string), text.data());
  return text;
}

}  // namespace
}  // namespace tutti::java

using namespace tutti;
using namespace tutti::java;

// NOLINTBEGIN(readability-identifier-naming): JNI dictates these names.

JNIEXPORT jint JNI_OnLoad(JavaVM* /*machine*/, void* /*reserved*/) {
  int initialized = 0;
  MPI_Initialized(&initialized);
  if (initialized == 0) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
    on_exit(stop_mpi_if_idle, nullptr);
  }
  return JNI_VERSION_10;
}

jboolean Java_tutti_Native_isChecked(JNIEnv* env, jclass /*type*/) {
  return guarded(env, [] { return detail::is_job_checked(); }) ? JNI_TRUE : JNI_FALSE;
}

jlong Java_tutti_Native_world(JNIEnv* env, jclass /*type*/) {
  return guarded(env, [] {
    const Visit visit;
    return Teams::instance().add(Team::world());
  });
}

jlongArray Java_tutti_Native_join(JNIEnv* env, jclass /*type*/, jintArray places, jlong id) {
  return guarded(env, [&] {
    const Visit visit;
    std::vector<jlong> handles;
    for (const Team& team : Team::join({ints_of(env, places), id})) {
      handles.push_back(Teams::instance().add(team));
    }
    const auto length = static_cast<jsize>(handles.size());
    jlongArray array = env->NewLongArray(length);
    if (array != nullptr) env->SetLongArrayRegion(array, 0, length, handles.data());
    return array;
  });
}

void Java_tutti_Native_release(JNIEnv* env, jclass /*type*/, jlong team) {
  guarded(env, [&] {
    const Visit visit;
    Teams::instance().take(team);
  });
}

jint Java_tutti_Native_size(JNIEnv* env, jclass /*type*/, jlong team) {
  return guarded(env, [&] { return open_team(team).size(); });
}

jint Java_tutti_Native_role(JNIEnv* env, jclass /*type*/, jlong team) {
  return guarded(env, [&] { return open_team(team).role(); });
}

jint Java_tutti_Native_place(JNIEnv* env, jclass /*type*/, jlong team, jint role) {
  return guarded(env, [&] {
    const Visit visit;
    return open_team(team).place(role);
  });
}

jlong Java_tutti_Native_submit(JNIEnv* env, jclass /*type*/, jlong team, jboolean blocking,
                               jint kind, jint root, jboolean varying, jint count, jint type,
                               jint op, jobject source, jboolean source_is_direct,
                               jint source_offset, jint source_length, jintArray send_counts,
                               jobject destination, jboolean destination_is_direct,
                               jint destination_offset, jint destination_length,
                               jintArray receive_counts, jstring fault, jstring line) {
  return guarded(env, [&] {
    const Visit visit;
    const Team role = open_team(team);
    const auto submission = std::make_shared<Submission>();
    submission->call = {.kind = static_cast<detail::Kind>(kind),
                        .root = root,
                        .varying = varying == JNI_TRUE,
                        .count = count,
                        .send_counts = Counts(ints_of(env, send_counts)).take(),
                        .receive_counts = Counts(ints_of(env, receive_counts)).take(),
                        .fault = text_of(env, fault)};
    if (line != nullptr) submission->set_line(text_of(env, line));
    submission->describe(
        env, static_cast<Type>(type), static_cast<detail::Builtin>(op),
        {source, source_is_direct == JNI_TRUE, source_offset, source_length},
        {destination, destination_is_direct == JNI_TRUE, destination_offset, destination_length});
    if (blocking == JNI_TRUE) {
      detail::run(role.seat(), submission->call);
      submission->done = true;
    } else {
      detail::start(role.seat(), submission);
    }
    return Submissions::instance().add(submission);
  });
}

jint Java_tutti_Native_absentRole(JNIEnv* env, jclass /*type*/, jlong submitted) {
  return guarded(env, [&] {
    const std::shared_ptr<Submission> submission = Submissions::instance().find(submitted);
    return submission ? detail::absent_role(*submission) : -1;
  });
}

jlong Java_tutti_Native_complete(JNIEnv* env, jclass /*type*/, jlong submitted, jobject array,
                                 jint offset) {
  return guarded(env, [&] {
    const std::shared_ptr<Submission> submission = Submissions::instance().find(submitted);
    if (!submission) throw TeamError("this operation is complete already");
    detail::wait_for(*submission);
    Submissions::instance().take(submitted);
    if (submission->error) std::rethrow_exception(submission->error);
    submission->deliver(env, array, offset);
    const Team team = submission->new_team();
    return team ? Teams::instance().add(team) : 0;
  });
}

// NOLINTEND(readability-identifier-naming)
