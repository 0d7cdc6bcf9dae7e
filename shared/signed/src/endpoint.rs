//! Where a service is found, by the rules that AWS's SDKs follow.

use aws_types::SdkConfig;
use aws_types::service_config::ServiceConfigKey;

/// One of AWS's services.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Service {
    /// The `serviceId` of its model, such as `EventBridge`. It names the variable `AWS_ENDPOINT_URL_EVENTBRIDGE`.
    pub id: &'static str,
    /// Its name in hosts and signatures, such as `events`.
    pub name: &'static str,
    pub hosts: Hosts,
}

/// How a service's hosts are named. Its `endpoint-rule-set` in AWS's models tells which applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hosts {
    /// `NAME.REGION.DOMAIN`, and `NAME-fips.REGION.DOMAIN` for FIPS.
    Regional,
    /// Like `Regional`, but GovCloud's IPv4 host meets FIPS under its usual name.
    GovCloudIpv4IsFips,
    /// Like `Regional`, but all of GovCloud's hosts meet FIPS under their usual names.
    GovCloudIsFips,
    /// One host for a whole partition, named as IAM's is.
    Global,
    /// Like `Regional`, but GovCloud's dual-stack hosts always have `-fips`, and the IPv4 host of its home region never.
    GovCloudDualStackHasFips,
}

/// Where a request goes, and what it is signed for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Endpoint {
    /// It has no closing slash.
    pub url: String,
    pub signing_name: &'static str,
    pub signing_region: String,
}

/// A group of regions with its own domains and accounts.
pub(crate) struct Partition {
    pub name: &'static str,
    /// What the names of its regions begin with.
    regions: &'static str,
    pub domain: &'static str,
    dual_stack_domain: &'static str,
    /// Where its global services are.
    home_region: &'static str,
}

const fn partition([name, regions, domain, dual_stack_domain, home_region]: [&'static str; 5]) -> Partition {
    Partition { name, regions, domain, dual_stack_domain, home_region }
}

const GOV_CLOUD: &str = "aws-us-gov";
const COMMERCIAL: Partition = partition(["aws", "", "amazonaws.com", "api.aws", "us-east-1"]);
const OTHER_PARTITIONS: &[Partition] = &[
    partition(["aws-cn", "cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn", "cn-north-1"]),
    partition([GOV_CLOUD, "us-gov-", "amazonaws.com", "api.aws", "us-gov-west-1"]),
    partition(["aws-eusc", "eusc-", "amazonaws.eu", "api.amazonwebservices.eu", "eusc-de-east-1"]),
    partition(["aws-iso", "us-iso-", "c2s.ic.gov", "api.aws.ic.gov", "us-iso-east-1"]),
    partition(["aws-iso-b", "us-isob-", "sc2s.sgov.gov", "api.aws.scloud", "us-isob-east-1"]),
    partition(["aws-iso-e", "eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk", "eu-isoe-west-1"]),
    partition(["aws-iso-f", "us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov", "us-isof-south-1"]),
];

/// The settings that choose among a service's hosts.
pub(crate) struct Choice<'a> {
    pub region: &'a str,
    pub partition: &'static Partition,
    pub fips: bool,
    pub dual_stack: bool,
    /// A URL that the user has put in the place of AWS's own.
    pub custom_url: Option<String>,
}

impl Service {
    pub const fn new(id: &'static str, name: &'static str, hosts: Hosts) -> Self {
        Self { id, name, hosts }
    }

    /// Its endpoint for the region of `config`, or what is wrong with the settings.
    pub fn endpoint(&self, config: &SdkConfig) -> Result<Endpoint, String> {
        let choice = self.choice(config)?;
        let Choice { region, partition, fips, dual_stack, .. } = choice;
        let endpoint = |url, region: &str| Endpoint { url, signing_name: self.name, signing_region: region.into() };
        let domain = if dual_stack { partition.dual_stack_domain } else { partition.domain };
        if let Some(url) = choice.custom_url {
            return Ok(endpoint(url, region));
        }
        let is_fips_anyway = partition.name == GOV_CLOUD
            && match self.hosts {
                Hosts::Regional => false,
                Hosts::GovCloudIpv4IsFips => !dual_stack,
                Hosts::GovCloudIsFips | Hosts::Global => true,
                Hosts::GovCloudDualStackHasFips => !dual_stack && region == partition.home_region,
            };
        let fips = fips || (dual_stack && partition.name == GOV_CLOUD && self.hosts == Hosts::GovCloudDualStackHasFips);
        let name = format!("{}{}", self.name, if fips && !is_fips_anyway { "-fips" } else { "" });
        Ok(match self.hosts {
            Hosts::Global => {
                endpoint(format!("https://{name}.{}{domain}", choice.global_level()), partition.home_region)
            }
            _ => endpoint(format!("https://{name}.{region}.{domain}"), region),
        })
    }

    pub(crate) fn choice<'a>(&self, config: &'a SdkConfig) -> Result<Choice<'a>, String> {
        let region: &str = config.region().ok_or("no AWS region is set")?.as_ref();
        if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(format!("{region:?} is not a region"));
        }
        let partition = OTHER_PARTITIONS.iter().find(|it| region.starts_with(it.regions)).unwrap_or(&COMMERCIAL);
        let (fips, dual_stack) = (config.use_fips() == Some(true), config.use_dual_stack() == Some(true));
        let custom_url = self.custom_url(config).map(|url| url.trim_end_matches('/').to_owned());
        if custom_url.is_some() && (fips || dual_stack) {
            return Err("a custom endpoint URL cannot be combined with FIPS or dual-stack endpoints".into());
        }
        Ok(Choice { region, partition, fips, dual_stack, custom_url })
    }

    /// A URL that is set in code comes first, then the service's own variable or profile key, then `AWS_ENDPOINT_URL`.
    fn custom_url(&self, config: &SdkConfig) -> Option<String> {
        let key = ServiceConfigKey::builder().service_id(self.id).env("AWS_ENDPOINT_URL").profile("endpoint_url");
        let settings = config.service_config().filter(|_| !config.get_origin("endpoint_url").is_client_config());
        let own = settings.and_then(|settings| settings.load_config(key.build().expect("each part is set")));
        own.or_else(|| config.endpoint_url().map(String::from))
    }
}

impl Choice<'_> {
    /// What stands between a global service's name and the domain.
    fn global_level(&self) -> String {
        match (self.partition.name, self.fips, self.dual_stack) {
            (GOV_CLOUD, ..) => "us-gov.".into(),
            ("aws", _, true) | ("aws-cn" | "aws-eusc", false, true) => "global.".into(),
            ("aws", ..) | ("aws-cn" | "aws-eusc" | "aws-iso-e" | "aws-iso-f", true, _) | (_, _, true) => String::new(),
            _ => format!("{}.", self.partition.home_region),
        }
    }
}

/// A region of the partition with this name.
pub(crate) fn home_region(partition: &str) -> &'static str {
    OTHER_PARTITIONS.iter().find(|it| it.name == partition).unwrap_or(&COMMERCIAL).home_region
}
