// One end of a two-way stream, over gRPC's callback API: any thread can send without waiting, and a
// message of any size up to protobuf's 2 GiB arrives whole.
#pragma once

#include <grpcpp/support/status.h>

#include <climits>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "rpc/wire.h"

namespace hornbeam {

// `Reactor` is a client's or a server's bidirectional reactor. Both message types have a
// `fragment`.
template <typename Reactor, typename In, typename Out>
class Duplex : public Reactor {
 public:
  // Fills in a message when its turn comes, outside every lock.
  using Builder = absl::AnyInvocable<void(Out&)>;

  // Messages go in the order queued, once Pump is called. After Close they are dropped.
  void Queue(Builder builder) {
    absl::MutexLock lock(mutex_);
    if (!closing_) queue_.push_back(std::move(builder));
  }

  // Drops what is queued. Pump then ends the stream, with the first status given.
  void Close(grpc::Status status) {
    std::deque<Builder> dropped;
    absl::MutexLock lock(mutex_);
    if (!closing_) closing_ = std::move(status);
    dropped.swap(queue_);
  }

  // Starts the next write on this thread, unless one is in flight.
  void Pump() {
    Builder builder;
    std::optional<grpc::Status> end;
    {
      absl::MutexLock lock(mutex_);
      if (writing_) return;
      end = closing_;
      if (!end && encoded_.empty()) {
        if (queue_.empty()) return;
        builder = std::move(queue_.front());
        queue_.pop_front();
      }
      // After the end it stays set for good.
      writing_ = true;
    }
    if (end) return End(*end);
    if (builder) Build(std::move(builder));
    if (!encoded_.empty()) NextFragment();
    this->StartWrite(&outgoing_);
  }

  void OnWriteDone(bool ok) final {
    outgoing_.Clear();
    if (!ok) Close({grpc::UNAVAILABLE, "the connection was lost"});
    {
      absl::MutexLock lock(mutex_);
      writing_ = false;
    }
    Pump();
  }

  void OnReadDone(bool ok) final {
    const grpc::Status status =
        ok ? Receive() : grpc::Status(grpc::UNAVAILABLE, "the connection was lost");
    if (status.ok()) return this->StartRead(&incoming_);
    OnLastRead(status);
    Close(status);
    Pump();
  }

 protected:
  void BeginReading() { this->StartRead(&incoming_); }

  // These two are called one at a time, on gRPC's threads. An error from OnMessage ends the stream.
  virtual grpc::Status OnMessage(In& message) = 0;
  virtual void OnLastRead(const grpc::Status& reason) = 0;
  // Told the size of each message before it is sent. It must cut down one that is over INT_MAX.
  virtual void OnBuilt(Out& message, size_t bytes) = 0;
  // Called once, when no write is in flight and none will follow.
  virtual void End(const grpc::Status& status) = 0;

 private:
  void Build(Builder builder) {
    builder(outgoing_);
    const size_t bytes = outgoing_.ByteSizeLong();
    OnBuilt(outgoing_, bytes);
    // The margin lets a chunk of data go whole with its few other fields.
    if (bytes > kChunkBytes + 1024) encoded_ = outgoing_.SerializeAsString();
  }

  void NextFragment() {
    auto& fragment = *outgoing_.mutable_fragment();
    fragment.set_data(std::string_view(encoded_).substr(sent_, kChunkBytes));
    sent_ += fragment.data().size();
    fragment.set_last(sent_ == encoded_.size());
    if (!fragment.last()) return;
    std::string().swap(encoded_);
    sent_ = 0;
  }

  grpc::Status Receive() {
    if (incoming_.has_fragment()) {
      if (assembled_.size() + incoming_.fragment().data().size() > INT_MAX) {
        return {grpc::INVALID_ARGUMENT, "a message is over 2 GiB"};
      }
      assembled_.append(incoming_.fragment().data());
      if (!incoming_.fragment().last()) return grpc::Status::OK;
      if (!incoming_.ParseFromString(std::exchange(assembled_, {}))) {
        return {grpc::INVALID_ARGUMENT, "a message is damaged"};
      }
    }
    return OnMessage(incoming_);
  }

  absl::Mutex mutex_;
  std::deque<Builder> queue_ ABSL_GUARDED_BY(mutex_);
  std::optional<grpc::Status> closing_ ABSL_GUARDED_BY(mutex_);
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;

  // These belong to whoever set `writing_`. `encoded_` is a message that is going in fragments.
  Out outgoing_;
  std::string encoded_;
  size_t sent_ = 0;

  // These belong to the read in flight.
  In incoming_;
  std::string assembled_;
};

}  // namespace hornbeam
