package hostcode

import "regexp"

const (
	launch   = "<<<"
	hostMark = "__host__"
)

// deviceMarks are the words that show a declaration to be device code.
var deviceMarks = wordSet("__global__ __device__ __constant__ __shared__ __managed__")

// hostNamesOfStd are the names in std that device code cannot use.
var hostNamesOfStd = wordSet(`
	cin cout cerr clog endl flush ios ios_base istream ostream iostream ifstream ofstream fstream stringstream
	istringstream ostringstream setw setfill setprecision getline filesystem
	string wstring string_view to_string stoi stol stoll stoul stoull stof stod regex
	vector deque list forward_list map multimap set multiset unordered_map unordered_set queue priority_queue stack
	bitset valarray optional variant any span hash function bind back_inserter
	allocator unique_ptr shared_ptr weak_ptr make_unique make_shared
	sort stable_sort partial_sort nth_element shuffle generate generate_n
	chrono thread this_thread mutex lock_guard unique_lock condition_variable future promise async
	random_device mt19937 mt19937_64 minstd_rand default_random_engine uniform_int_distribution
	uniform_real_distribution normal_distribution bernoulli_distribution exponential_distribution
	exception runtime_error logic_error invalid_argument out_of_range range_error bad_alloc terminate type_info`)

// hostNamesOfC are the names of the C library and of POSIX that device code cannot use. Some are in std as well.
var hostNamesOfC = wordSet(`
	FILE stdin stdout stderr fopen fclose fread fwrite fflush fseek ftell rewind feof ferror fgets fgetc fputs fputc getc
	getchar putchar puts fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf scanf fscanf sscanf perror
	exit abort atexit getenv setenv system calloc realloc aligned_alloc posix_memalign memalign qsort bsearch
	rand srand rand_r random srandom drand48 lrand48 srand48 atoi atol atoll atof strtol strtoll strtoul strtoull strtof strtod
	strlen strcmp strncmp strcasecmp strncasecmp strcpy strncpy strcat strncat strchr strrchr strstr strtok strdup
	strerror memcmp memmove memchr bzero errno isalpha isalnum isdigit isspace tolower toupper
	time difftime localtime gmtime strftime ctime gettimeofday clock_gettime timeval timespec getrusage rusage
	sleep usleep nanosleep open close read write lseek unlink mmap munmap fork getpid sysconf getopt getopt_long optarg
	optind signal dlopen dlsym
	cudaDeviceProp cudaFuncAttributes cudaArray cudaArray_t cudaChannelFormatDesc cudaResourceDesc cudaTextureDesc
	cudaGraph_t cudaGraphExec_t cudaGraphNode_t cudaGraphicsResource cudaMemcpyKind
	CUresult CUdevice CUcontext CUmodule CUfunction CUstream CUevent
	checkCudaErrors getLastCudaError findCudaDevice StopWatchInterface`)

// hostLibraries matches the names of libraries whose functions only the host can call.
var hostLibraries = regexp.MustCompile(`^(` +
	`cuda(Bind|Choose|Create|Destroy|Device|Driver|Event[A-Z]|Free|Func|Get|Graph|Host|Ipc|Launch|Malloc|Mem|Occupancy|Peek|Pointer|Profiler|Runtime|Set|Stream[A-Z]|Thread|Unbind)|` +
	`cu(Ctx|Device|Event|Get|Init|Launch|Mem|Module|Stream)|` +
	`(cublas|cudnn|cusolver|cusparse|nccl|nvml|nvrtc|nvtx|glut|glfw)[A-Z]|` +
	`cufft(Destroy|Exec|Handle|Plan|Result)|curand(Create|Destroy|Generat|Set|Status)|` +
	`omp_[gs]et_|pthread_|MPI_)`)

// hostNamesOfLibraries matches the qualified names of Thrust and CUB that only the host can use.
var hostNamesOfLibraries = regexp.MustCompile(`^(cub::(Device[A-Z]|Caching)|thrust::(` +
	`(device|host|universal)_(vector|ptr|malloc|free)|raw_pointer_cast|(stable_)?sort|reduce|(in|ex)clusive_scan|` +
	`transform|copy|fill|sequence|generate|for_each|count$|count_if|unique|remove|gather|scatter|m(in|ax)_element))`)
