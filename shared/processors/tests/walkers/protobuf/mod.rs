mod examples;
mod generated;
mod library;
mod schemas;
mod values;
