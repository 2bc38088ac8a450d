#include "base/aws.h"

#include <arrow/filesystem/s3fs.h>
#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/ClientConfiguration.h>

#include <cstdlib>
#include <tuple>

#include "base/error.h"

namespace moulin {

void StopAwsSdkAtExit() {
  std::atexit([] { std::ignore = arrow::fs::EnsureS3Finalized(); });
}

void StartAwsSdk() {
  static const arrow::Status status = [] {
    arrow::fs::S3GlobalOptions options = arrow::fs::S3GlobalOptions::Defaults();
    options.install_sigpipe_handler = true;
    arrow::Status started = arrow::fs::InitializeS3(options);
    StopAwsSdkAtExit();
    return started;
  }();
  if (!status.ok()) throw UserError("Can't start the AWS SDK: {}", status.message());
}

AwsKeys DefaultAwsKeys() {
  StartAwsSdk();
  // Never destroyed, since the SDK is shut down first.
  static const auto* const defaults = new arrow::fs::S3Options(arrow::fs::S3Options::Defaults());
  const Aws::Auth::AWSCredentials found = defaults->credentials_provider->GetAWSCredentials();
  if (found.IsEmpty()) {
    throw UserError("Found no AWS credentials in the environment, in a profile or in a role.");
  }
  return {found.GetAWSAccessKeyId(), found.GetAWSSecretKey(), found.GetSessionToken()};
}

std::string DefaultAwsRegion() {
  StartAwsSdk();
  return Aws::Client::ClientConfiguration().region;
}

}  // namespace moulin
