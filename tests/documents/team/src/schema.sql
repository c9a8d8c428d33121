-- Each service has a schema.
CREATE SCHEMA routes;
