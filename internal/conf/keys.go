package conf

// Keys of both daemons and of clients.
const (
	tmpDir         = "hadoop.tmp.dir"
	logDir         = "yarn.log.dir"
	authentication = "hadoop.security.authentication"
	tokensUseIP    = "hadoop.security.token.service.use_ip"
	staticGroups   = "hadoop.user.group.static.mapping.overrides"
	proxyUsers     = "hadoop.proxyuser."
	maxFrame       = "ipc.maximum.data.length"
	connectTimeout = "ipc.client.connect.timeout"
	callTimeout    = "ipc.client.rpc-timeout.ms"
	pingInterval   = "ipc.ping.interval"
)

// Keys of the resource manager.
const (
	rmHostname         = "yarn.resourcemanager.hostname"
	rmBindHost         = "yarn.resourcemanager.bind-host"
	rmClientAddress    = "yarn.resourcemanager.address"
	rmSchedulerAddress = "yarn.resourcemanager.scheduler.address"
	rmTrackerAddress   = "yarn.resourcemanager.resource-tracker.address"
	rmAdminAddress     = "yarn.resourcemanager.admin.address"
	rmWebAddress       = "yarn.resourcemanager.webapp.address"
	rmConnectWait      = "yarn.resourcemanager.connect.max-wait.ms"
	rmConnectInterval  = "yarn.resourcemanager.connect.retry-interval.ms"
	rmProxyUsers       = "yarn.resourcemanager.proxyuser."
	rmIDs              = "yarn.resourcemanager.ha.rm-ids"

	schedulerClass  = "yarn.resourcemanager.scheduler.class"
	minMemory       = "yarn.scheduler.minimum-allocation-mb"
	minVCores       = "yarn.scheduler.minimum-allocation-vcores"
	maxMemory       = "yarn.scheduler.maximum-allocation-mb"
	maxVCores       = "yarn.scheduler.maximum-allocation-vcores"
	memoryIncrement = "yarn.scheduler.increment-allocation-mb"
	vcoresIncrement = "yarn.scheduler.increment-allocation-vcores"
	resourceTypes   = "yarn.resource-types."
	schedulingWait  = "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms"
	maxPriority     = "yarn.cluster.max-application-priority"
	capacityPrefix  = "yarn.scheduler.capacity."
	calculator      = "yarn.scheduler.capacity.resource-calculator"

	defaultAttempts = "yarn.resourcemanager.am.max-attempts"
	maxAttempts     = "yarn.resourcemanager.am.global.max-attempts"
	maxTags         = "yarn.resourcemanager.application.max-tags"
	maxTagLength    = "yarn.resourcemanager.application.max-tag.length"
	maxDiagnostics  = "yarn.app.attempt.diagnostics.limit.kc"
	maxEndedApps    = "yarn.resourcemanager.max-completed-applications"

	masterExpiry      = "yarn.am.liveness-monitor.expiry-interval-ms"
	nodeExpiry        = "yarn.nm.liveness-monitor.expiry-interval-ms"
	grantExpiry       = "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms"
	heartbeatInterval = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"

	masterKeyPeriod    = "yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs"
	nodeKeyPeriod      = "yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs"
	containerKeyPeriod = "yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs"
)

// Keys of the node manager.
const (
	nmHostname        = "yarn.nodemanager.hostname"
	nmBindHost        = "yarn.nodemanager.bind-host"
	nmAddress         = "yarn.nodemanager.address"
	nmWebAddress      = "yarn.nodemanager.webapp.address"
	nmConnectWait     = "yarn.nodemanager.resourcemanager.connect.max-wait.ms"
	nmConnectInterval = "yarn.nodemanager.resourcemanager.connect.retry-interval.ms"

	nmMemory         = "yarn.nodemanager.resource.memory-mb"
	nmVCores         = "yarn.nodemanager.resource.cpu-vcores"
	nmReservedMemory = "yarn.nodemanager.resource.system-reserved-memory-mb"
	nmCoreMultiplier = "yarn.nodemanager.resource.pcores-vcores-multiplier"

	localDirs      = "yarn.nodemanager.local-dirs"
	logDirs        = "yarn.nodemanager.log-dirs"
	logRetention   = "yarn.nodemanager.log.retain-seconds"
	deletionDelay  = "yarn.nodemanager.delete.debug-delay-sec"
	diskCheck      = "yarn.nodemanager.disk-health-checker.enable"
	diskInterval   = "yarn.nodemanager.disk-health-checker.interval-ms"
	diskMaxUse     = "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage"
	diskMinHealthy = "yarn.nodemanager.disk-health-checker.min-healthy-disks"

	envWhitelist  = "yarn.nodemanager.env-whitelist"
	adminEnv      = "yarn.nodemanager.admin-env"
	userHome      = "yarn.nodemanager.user-home-dir"
	killDelay     = "yarn.nodemanager.sleep-delay-before-sigkill.ms"
	stderrTail    = "yarn.nodemanager.container.stderr.tail.bytes"
	auxServices   = "yarn.nodemanager.aux-services"
	executorClass = "yarn.nodemanager.container-executor.class"
)

// DiskMaxUseKey is named in a node's health report.
const DiskMaxUseKey = diskMaxUse

// defaults are Hadoop's, except for yarn.log.dir, which Hadoop's start script sets.
var defaults = map[string]string{
	tmpDir:         "/tmp/hadoop-${user.name}",
	logDir:         "${hadoop.tmp.dir}/logs",
	authentication: "simple",
	tokensUseIP:    "true",
	staticGroups:   "dr.who=;",
	maxFrame:       "134217728",
	connectTimeout: "20000",
	callTimeout:    "120000",
	pingInterval:   "60000",

	rmHostname:         "0.0.0.0",
	rmClientAddress:    "${yarn.resourcemanager.hostname}:8032",
	rmSchedulerAddress: "${yarn.resourcemanager.hostname}:8030",
	rmTrackerAddress:   "${yarn.resourcemanager.hostname}:8031",
	rmAdminAddress:     "${yarn.resourcemanager.hostname}:8033",
	rmWebAddress:       "${yarn.resourcemanager.hostname}:8088",
	rmConnectWait:      "900000",
	rmConnectInterval:  "30000",

	schedulerClass:  "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler",
	minMemory:       "1024",
	minVCores:       "1",
	maxMemory:       "8192",
	maxVCores:       "4",
	memoryIncrement: "1024",
	vcoresIncrement: "1",
	schedulingWait:  "10000",
	maxPriority:     "0",
	calculator:      "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator",

	defaultAttempts: "2",
	maxAttempts:     "${yarn.resourcemanager.am.max-attempts}",
	maxTags:         "10",
	maxTagLength:    "100",
	maxDiagnostics:  "64",
	maxEndedApps:    "1000",

	masterExpiry:      "900000",
	nodeExpiry:        "600000",
	grantExpiry:       "600000",
	heartbeatInterval: "1000",

	masterKeyPeriod:    "86400",
	nodeKeyPeriod:      "86400",
	containerKeyPeriod: "86400",

	nmHostname:        "0.0.0.0",
	nmAddress:         "${yarn.nodemanager.hostname}:0",
	nmWebAddress:      "${yarn.nodemanager.hostname}:8042",
	nmConnectWait:     "${yarn.resourcemanager.connect.max-wait.ms}",
	nmConnectInterval: "${yarn.resourcemanager.connect.retry-interval.ms}",

	nmMemory:         "-1",
	nmVCores:         "-1",
	nmReservedMemory: "-1",
	nmCoreMultiplier: "1.0",

	localDirs:      "${hadoop.tmp.dir}/nm-local-dir",
	logDirs:        "${yarn.log.dir}/userlogs",
	logRetention:   "10800",
	deletionDelay:  "0",
	diskCheck:      "true",
	diskInterval:   "120000",
	diskMaxUse:     "90.0",
	diskMinHealthy: "0.25",

	envWhitelist:  "JAVA_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_CONF_DIR,CLASSPATH_PREPEND_DISTCACHE,HADOOP_YARN_HOME,HADOOP_HOME,PATH,LANG,TZ",
	adminEnv:      "MALLOC_ARENA_MAX=$MALLOC_ARENA_MAX",
	userHome:      "/home/",
	killDelay:     "250",
	stderrTail:    "4096",
	executorClass: "org.apache.hadoop.yarn.server.nodemanager.DefaultContainerExecutor",
}

// renamedKeys maps each deprecated key to the one that replaced it.
var renamedKeys = map[string]string{
	"fs.default.name":                                       "fs.defaultFS",
	"dfs.umaskmode":                                         "fs.permissions.umask-mode",
	"topology.script.file.name":                             "net.topology.script.file.name",
	"topology.script.number.args":                           "net.topology.script.number.args",
	"topology.node.switch.mapping.impl":                     "net.topology.node.switch.mapping.impl",
	"yarn.client.max-nodemanagers-proxies":                  "yarn.client.max-cached-nodemanagers-proxies",
	"yarn.resourcemanager.system-metrics-publisher.enabled": "yarn.system-metrics-publisher.enabled",
	"yarn.resourcemanager.display.per-user-apps":            "yarn.webapp.filter-entity-list-by-user",
	"yarn.resourcemanager.zk-acl":                           "hadoop.zk.acl",
	"yarn.resourcemanager.zk-auth":                          "hadoop.zk.auth",
	"yarn.resourcemanager.zk-num-retries":                   "hadoop.zk.num-retries",
	"yarn.resourcemanager.zk-timeout-ms":                    "hadoop.zk.timeout-ms",
	"yarn.resourcemanager.zk-retry-interval-ms":             "hadoop.zk.retry-interval-ms",
}
