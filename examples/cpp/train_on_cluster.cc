// Trains a forest on a running cluster, saves it, and has the cluster predict the table's first
// row.
#include <iostream>
#include <string>

#include "client/client.h"
#include "client/remote_trainer.h"
#include "core/model/model_file.h"
#include "core/table/training_reader.h"
#include "core/util/atomic_file.h"
#include "core/util/status.h"

namespace {

absl::Status Run(const std::string& coordinator, const std::string& data_path,
                 const std::string& target, const std::string& model_path) {
  // With no `credentials`, this uses the token of your own coordinator on this machine.
  HB_ASSIGN_OR_RETURN(const auto client, hornbeam::Client::Connect({.coordinator = coordinator}));
  HB_ASSIGN_OR_RETURN(const auto data,
                      hornbeam::ReadTrainingData(hornbeam::DataSource::Path(data_path),
                                                 {.roles = {.target = target}}));

  hornbeam::JobRequest request;
  request.options.set_model(hornbeam::v1::MODEL_KIND_FOREST);
  const auto show = [](size_t, const hornbeam::v1::Job& job) {
    const auto& progress = job.progress();
    if (progress.total() == 0) return;
    std::cerr << progress.done() << " of " << progress.total() << " " << progress.unit() << "\n";
  };
  hornbeam::RemoteTrainer trainer(client);
  HB_ASSIGN_OR_RETURN(const auto trained, trainer.Train(*data.table, request, {.progress = show}));
  HB_RETURN_IF_ERROR(hornbeam::SaveModel(trained.model, model_path));

  hornbeam::v1::PredictRequest rows;
  rows.set_job_id(trained.job.id());
  HB_ASSIGN_OR_RETURN(*rows.mutable_data(), hornbeam::ReadFile(data_path));
  HB_ASSIGN_OR_RETURN(const auto answer, client.Predict(rows));
  if (answer.labels().empty()) {
    std::cout << answer.values(0) << "\n";
  } else {
    std::cout << answer.labels(0) << "\n";
  }
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) {
    std::cerr << "usage: train_on_cluster HOST:PORT DATA TARGET MODEL\n";
    return 2;
  }
  const absl::Status status = Run(argv[1], argv[2], argv[3], argv[4]);
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
