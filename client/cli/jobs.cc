// `hornbeam jobs ...` and `hornbeam status`: look at a running cluster and manage its jobs.
#include <memory>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/cli/cluster_flags.h"
#include "client/cli/command.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/progress.h"
#include "client/cli/text_table.h"
#include "client/cli/training_output.h"
#include "client/client.h"
#include "client/job_follower.h"
#include "client/report/figures.h"
#include "core/model/model_file.h"
#include "core/model/options.h"
#include "core/table/value_format.h"
#include "rpc/job_state.h"

namespace hornbeam {
namespace {

struct JobFlags {
  ClientOptions client = {.notice = Notice};
  std::string id;
  std::string output;
  bool json = false;
};

using Action = absl::Status (*)(const Client&, const JobFlags&);

absl::Time ToTime(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

std::string KindOf(const v1::Job& job) {
  const v1::ModelKind kind = job.options().model();
  return std::string(ModelName(kind == v1::MODEL_KIND_UNSPECIFIED ? v1::MODEL_KIND_FOREST : kind));
}

double SecondsRun(const v1::Job& job) {
  if (!job.has_start_time()) return 0;
  const absl::Time end = job.has_end_time() ? ToTime(job.end_time()) : absl::Now();
  return std::max(absl::ToDoubleSeconds(end - ToTime(job.start_time())), 0.0);
}

std::string Megabytes(int64_t bytes) { return absl::StrFormat("%.1f MiB", bytes / 1048576.0); }

Json JobJson(const v1::Job& job) {
  const v1::JobProgress& progress = job.progress();
  Json json = {
      {"id", job.id()},
      {"state", JobStateName(job.state())},
      {"model", KindOf(job)},
      {"table_id", job.table_id()},
      {"created",
       absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", ToTime(job.create_time()), absl::UTCTimeZone())},
      {"seconds", SecondsRun(job)},
      {"progress",
       {{"unit", progress.unit()}, {"done", progress.done()}, {"total", progress.total()}}},
      {"notices", job.notices()}};
  if (!job.waiting_reason().empty()) json["waiting"] = job.waiting_reason();
  if (job.has_error()) json["error"] = job.error().message();
  if (job.state() == v1::JOB_STATE_SUCCEEDED) json["model_bytes"] = job.model_bytes();
  return json;
}

std::string Standing(const v1::Job& job) {
  if (job.has_error()) return job.error().message();
  if (!job.waiting_reason().empty()) return absl::StrCat("waiting: ", job.waiting_reason());
  if (job.state() == v1::JOB_STATE_SUCCEEDED)
    return absl::StrCat("a model of ", Megabytes(job.model_bytes()));
  const v1::JobProgress& progress = job.progress();
  if (progress.total() == 0) return "";
  return absl::StrCat(Count(progress.done()), " of ", Count(progress.total()), " ",
                      progress.unit());
}

absl::Status PrintState(const v1::Job& job, const JobFlags& flags) {
  if (flags.json) return PrintJson(JobJson(job));
  return Print(absl::StrCat(TerminalSafe(job.id()), " ", JobStateName(job.state()), "\n"));
}

absl::Status List(const Client& client, const JobFlags& flags) {
  HB_ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs, client.ListJobs());
  if (flags.json) {
    Json list = Json::array();
    for (const v1::Job& job : jobs) list.push_back(JobJson(job));
    return PrintJson({{"jobs", std::move(list)}});
  }
  if (jobs.empty()) return Print("There are no jobs.\n");
  TextTable table("llllrl");
  table.AddRow({"id", "state", "model", "created", "time", ""});
  for (const v1::Job& job : jobs) {
    table.AddRow(
        {job.id(), JobStateName(job.state()), KindOf(job),
         absl::FormatTime("%Y-%m-%d %H:%M:%S", ToTime(job.create_time()), absl::LocalTimeZone()),
         job.has_start_time() ? Seconds(SecondsRun(job)) : "", Standing(job)});
  }
  return Print(table.Render());
}

absl::StatusOr<v1::Job> Follow(const Client& client, const std::string& id) {
  ProgressDisplay display;
  const JobObserver observer = {.progress = [&](size_t, const v1::Job& job) { display.Show(job); },
                                .notice = [](size_t, std::string_view text) { Notice(text); }};
  JobFollower follower(observer, 0);
  return client.WatchJob(id, [&](const v1::Job& job) { follower.See(job); });
}

absl::Status Watch(const Client& client, const JobFlags& flags) {
  HB_ASSIGN_OR_RETURN(const v1::Job job, Follow(client, flags.id));
  HB_RETURN_IF_ERROR(PrintState(job, flags));
  return JobOutcome(job);
}

absl::Status Cancel(const Client& client, const JobFlags& flags) {
  HB_ASSIGN_OR_RETURN(const v1::Job job, client.CancelJob(flags.id));
  if (job.state() != v1::JOB_STATE_CANCELLED) Notice("the job had already finished");
  return PrintState(job, flags);
}

absl::Status Fetch(const Client& client, const JobFlags& flags) {
  if (flags.output == "-") return BadInput("-o needs the name of a file to save the model in");
  const std::string path = flags.output.empty() ? flags.id + ".hbm" : flags.output;
  HB_RETURN_IF_ERROR(CheckOutputPath(path, {}));
  HB_ASSIGN_OR_RETURN(const v1::Job job, Follow(client, flags.id));
  HB_RETURN_IF_ERROR(JobOutcome(job));
  HB_ASSIGN_OR_RETURN(const v1::Model model, client.DownloadModel(flags.id));
  HB_RETURN_IF_ERROR(SaveModel(model, path, {.replace = !flags.output.empty()}));
  if (!flags.json)
    return Print(absl::StrCat(TrainingText(model), "\nSaved to ", TerminalSafe(path), "\n"));
  Json result = TrainingJson(model);
  result["path"] = path;
  return PrintJson(result);
}

absl::Status Delete(const Client& client, const JobFlags& flags) {
  HB_RETURN_IF_ERROR(client.DeleteJob(flags.id));
  if (flags.json) return PrintJson({{"id", flags.id}, {"deleted", true}});
  return Print(absl::StrCat(TerminalSafe(flags.id), " deleted\n"));
}

Json StatusJson(const v1::GetStatusResponse& status) {
  Json workers = Json::array();
  for (const v1::WorkerReport& worker : status.workers()) {
    workers.push_back({{"id", worker.id()},
                       {"name", worker.name()},
                       {"threads", worker.threads()},
                       {"memory_bytes", worker.memory_bytes()},
                       {"draining", worker.draining()},
                       {"open_tasks", worker.open_tasks()},
                       {"finished_tasks", worker.finished_tasks()},
                       {"busy_seconds", worker.busy_seconds()},
                       {"metrics", worker.metrics_address()}});
  }
  return {{"workers", std::move(workers)},
          {"jobs",
           {{"queued", status.queued_jobs()},
            {"running", status.running_jobs()},
            {"finished", status.finished_jobs()}}},
          {"state_bytes", status.state_bytes()},
          {"state_quota_bytes", status.state_quota_bytes()},
          {"protocol_version", status.protocol_version()}};
}

absl::Status Status(const Client& client, const JobFlags& flags) {
  HB_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client.GetStatus());
  if (flags.json) return PrintJson(StatusJson(status));
  const std::string summary = absl::StrCat(
      Count(status.workers_size(), "worker"), "; jobs: ", status.running_jobs(), " running, ",
      status.queued_jobs(), " queued, ", status.finished_jobs(),
      " finished; state folder: ", Megabytes(status.state_bytes()),
      status.state_quota_bytes() > 0 ? " of " + Megabytes(status.state_quota_bytes()) : "", "\n");
  if (status.workers().empty()) return Print(summary);
  TextTable table("rlrrrrrl");
  table.AddRow({"id", "host/pid", "threads", "memory", "tasks now", "tasks done", "busy", ""});
  for (const v1::WorkerReport& worker : status.workers()) {
    table.AddRow({absl::StrCat(worker.id()), worker.name(), Count(worker.threads()),
                  Megabytes(worker.memory_bytes()), Count(worker.open_tasks()),
                  Count(worker.finished_tasks()), Seconds(worker.busy_seconds()),
                  worker.draining() ? "draining" : ""});
  }
  return Print(absl::StrCat(summary, "\n", table.Render()));
}

CommandLine::Action Connected(const std::shared_ptr<JobFlags>& flags, Action action) {
  return [flags, action]() -> absl::Status {
    HB_ASSIGN_OR_RETURN(const Client client, Client::Connect(flags->client));
    return action(client, *flags);
  };
}

void AddCommonFlags(CLI::App& command, JobFlags& flags) {
  AddJsonFlag(command, flags.json);
  AddConnectionFlags(command, flags.client.coordinator, flags.client.credentials);
}

}  // namespace

void AddJobsCommand(CommandLine& line) {
  const auto flags = std::make_shared<JobFlags>();
  CLI::App& jobs =
      line.Add("jobs", "List, watch, cancel, fetch or delete a cluster's jobs", nullptr);
  const auto add = [&](const char* name, const char* summary, Action action) -> CLI::App& {
    CLI::App& command = line.AddUnder(jobs, name, summary, Connected(flags, action));
    if (action != List)
      command.add_option("ID", flags->id, "The job's id")->required()->type_name("");
    AddCommonFlags(command, *flags);
    return command;
  };
  add("list", "List the jobs, newest first", List);
  add("watch", "Follow a job until it has finished", Watch);
  add("cancel", "Stop a job", Cancel);
  add("fetch", "Wait for a job and save its model", Fetch)
      .add_option("-o,--output", flags->output, "Where to save the model (ID.hbm)")
      ->type_name("MODEL");
  add("delete", "Remove a finished job, its model and any table that only it uses", Delete);
}

void AddStatusCommand(CommandLine& line) {
  const auto flags = std::make_shared<JobFlags>();
  AddCommonFlags(line.Add("status", "Show a cluster's workers and jobs", Connected(flags, Status)),
                 *flags);
}

}  // namespace hornbeam
